"""The settings of plain and enhanced BERT."""

import os
from dataclasses import dataclass
from typing import Annotated, Literal

from mgel_tf.config.sections import (
    Config,
    Count,
    OptimizerSettings,
    Rate,
    TrainingSettings,
    Width,
)
from mgel_tf.config.settings import Between, later
from mgel_tf.errors import InputError
from mgel_tf.saving.artifact import ENCODER_METADATA
from mgel_tf.saving.hub.checkpoint import SCHEME

_CHECKPOINT_WEIGHTS = ("model.safetensors", "model.weights.h5")


@dataclass(frozen=True)
class EncoderSettings:
    start: str = ""
    granularity: Literal["subword", "character", "byte"] = "subword"
    lowercase: bool = True
    clean_tweets: bool = False
    max_tokens: Count = 8000
    max_length: Annotated[int, Between(8, 4096)] = 128
    layers: Annotated[int, Between(1, 64)] = 2
    heads: Annotated[int, Between(1, 64)] = 2
    hidden: Width = 128
    intermediate: Annotated[int, Between(1, 1 << 14)] = 512
    word_positions: bool = True
    local_start: bool = True
    dropout: Rate = 0.1
    pooling: Literal["mean", "max", "cls"] = "mean"
    detectors: Annotated[int, Between(0, 4096)] = 0
    tuned_layers: Annotated[int, Between(0, 64)] = 0
    token_windows: bool = later(False)
    softmax: bool = later(False)
    ngram_buckets: Annotated[int, Between(0, 1 << 20)] = later(0)

    def __post_init__(self) -> None:
        if self.hidden % self.heads:
            raise InputError("config key 'encoder.hidden' must be a multiple of 'encoder.heads'")
        if self.clean_tweets and self.granularity != "subword":
            # Spelled out, the names of a few emoji would push a window's end past `max_length`.
            raise InputError("config key 'encoder.clean_tweets' is for subwords only")


@dataclass(frozen=True)
class PretrainingSettings(OptimizerSettings):
    steps: Annotated[int, Between(0, 1 << 24)] = 2000
    validate_every: Count = 500
    masking: Literal["bigram", "word", "token"] = "bigram"
    mask_rate: Annotated[float, Between(0.01, 0.5)] = 0.15
    dropout: Rate = 0.0
    sample: Count = 200_000


@dataclass(frozen=True)
class BertConfig(Config):
    encoder: EncoderSettings = EncoderSettings()
    pretraining: PretrainingSettings = PretrainingSettings()
    training: TrainingSettings = TrainingSettings()

    @property
    def encoders(self) -> int:
        return 1

    def files(self) -> list[str]:
        start = os.path.expanduser(self.encoder.start)
        if "://" in start and not start.startswith(SCHEME):
            return [f"{start}/{ENCODER_METADATA}"]
        paths = (f"{start}/{name}" for name in (ENCODER_METADATA, *_CHECKPOINT_WEIGHTS))
        return [path for path in paths if start and os.path.isfile(path)]
