"""The settings of each kind of model. `configs/` says what each key does.

A saved model holds its whole config. A key that is added later needs a default under which
older models score as they did.
"""

import os
from dataclasses import dataclass
from typing import Annotated, Literal

from mgel_tf.errors import InputError
from mgel_tf.settings import Between

Count = Annotated[int, Between(1)]
Positive = Annotated[float, Between(1e-9)]
Seed = Annotated[int, Between(0, 2**31 - 1)]
Rate = Annotated[float, Between(0, 0.99)]
Width = Annotated[int, Between(1, 4096)]
Size = Annotated[int, Between(0, 16)]


@dataclass(frozen=True)
class Windows:
    size: Annotated[int, Between(32, 1 << 20)] = 256
    overlap: Annotated[int, Between(0)] = 48
    tail: Annotated[int, Between(0)] = 96

    def __post_init__(self) -> None:
        if self.overlap > self.size // 2:
            raise InputError("config key 'windows.overlap' must be at most half of 'windows.size'")
        if self.tail > self.size:
            raise InputError("config key 'windows.tail' must be at most 'windows.size'")


@dataclass(frozen=True)
class Config:
    kind: str
    seed: Seed = 0
    split_seed: Seed = 0
    windows: Windows = Windows()

    def files(self) -> list[str]:
        """The user's files that training reads."""
        return []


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
            raise InputError("config key 'input.vectors' names a file, which only words can use")

    @property
    def vectors_file(self) -> str | None:
        return None if self.vectors in ("word2vec", "random") else os.path.expanduser(self.vectors)


@dataclass(frozen=True)
class TrainingSettings:
    epochs: Count = 8
    patience: Count = 3
    monitor: Literal["loss", "roc_auc"] = "loss"
    batch_size: Annotated[int, Between(1, 1 << 16)] = 32
    learning_rate: Positive = 0.001
    warm_up: Rate = 0.02
    weight_decay: Annotated[float, Between(0)] = 0.01
    class_weight: Literal["none", "balanced"] = "none"
    precision: Literal["float32", "mixed_float16", "mixed_bfloat16"] = "float32"
    xla: bool = False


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


SCHEMAS: dict[str, type[Config]] = {"nblr": NblrConfig, "cnn": CnnConfig, "bilstm": BilstmConfig}
