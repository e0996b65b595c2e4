"""NBLR's settings."""

from dataclasses import dataclass
from typing import Annotated

from mgel_tf.config.sections import Config, Count, Positive, Size
from mgel_tf.config.settings import Between


@dataclass(frozen=True)
class NGramSettings:
    word_sizes: tuple[Size, Size] = (1, 2)
    character_sizes: tuple[Size, Size] = (1, 4)
    min_texts: Count = 1
    max_features: Count = 1_000_000
    damping: Annotated[float, Between(0)] = 0.0


@dataclass(frozen=True)
class NblrSettings:
    smoothing: Positive = 0.25
    ratio_power: Annotated[float, Between(0, 2)] = 1.0
    c: Positive = 4.0
    max_iterations: Count = 100


@dataclass(frozen=True)
class NblrConfig(Config):
    ngrams: NGramSettings = NGramSettings()
    nblr: NblrSettings = NblrSettings()
