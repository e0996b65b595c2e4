"""The settings of the CNN and the BiLSTM."""

import os
from dataclasses import dataclass
from typing import Annotated, Literal

from mgel_tf.config.sections import (
    Config,
    Count,
    Positive,
    Rate,
    TrainingSettings,
    Width,
)
from mgel_tf.config.settings import Between
from mgel_tf.errors import InputError


@dataclass(frozen=True)
class InputSettings:
    granularity: Literal["word", "subword", "character", "byte"] = "word"
    lowercase: bool = True
    max_tokens: Count = 30_000
    min_count: Count = 2
    byte_positions: bool = False
    max_length: Annotated[int, Between(1, 1 << 16)] = 300
    dimensions: Width = 200
    vectors: str = "word2vec"
    word2vec_epochs: Count = 10
    scale: Positive = 0.1

    def __post_init__(self) -> None:
        if self.vectors_file and self.granularity not in ("word", "subword"):
            raise InputError(
                "config key 'input.vectors' names a file, which is for words or subwords"
            )

    @property
    def vectors_file(self) -> str | None:
        return None if self.vectors in ("word2vec", "random") else os.path.expanduser(self.vectors)


@dataclass(frozen=True)
class NeuralConfig(Config):
    input: InputSettings = InputSettings()
    training: TrainingSettings = TrainingSettings()

    def files(self) -> list[str]:
        return [] if self.input.vectors_file is None else [self.input.vectors_file]


@dataclass(frozen=True)
class Dropouts:
    dropout: Rate = 0.5
    input_dropout: Rate = 0.2
    token_dropout: Rate = 0.1


@dataclass(frozen=True)
class CnnSettings(Dropouts):
    filters: Width = 128
    widths: tuple[Annotated[int, Between(1, 64)], ...] = (1, 2, 3)

    def __post_init__(self) -> None:
        if not self.widths:
            raise InputError("config key 'cnn.widths' must have at least one width")


@dataclass(frozen=True)
class CnnConfig(NeuralConfig):
    cnn: CnnSettings = CnnSettings()


@dataclass(frozen=True)
class BilstmSettings(Dropouts):
    units: Width = 64


@dataclass(frozen=True)
class BilstmConfig(NeuralConfig):
    bilstm: BilstmSettings = BilstmSettings()
