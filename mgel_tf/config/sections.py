"""Settings that several kinds share."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from mgel_tf.config.settings import Between, later
from mgel_tf.errors import InputError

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
    sentences: bool = later(False)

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
    threshold: Literal["half", "macro_f1"] = "half"
    normalise: bool = later(False)
    disguise: Annotated[float, Between(0, 1)] = later(0.0)
    skip_quotes: bool = later(False)
    calibrate: bool = later(False)
    classes: bool = later(False)
    positive: tuple[str, ...] = later(())
    languages: tuple[str, ...] = later(())

    def files(self) -> list[str]:
        """The user's files that training reads."""
        return []

    def handed_to(self, other: "Config") -> "Config":
        """A member's or a teacher's config, with this one's seeds and classes."""
        other = replace(other, seed=self.seed, split_seed=self.split_seed, threshold="half")
        return replace(other, classes=self.classes, positive=self.positive)


@dataclass(frozen=True)
class OptimizerSettings:
    batch_size: Annotated[int, Between(1, 1 << 16)] = 32
    accumulation: Count = 1
    learning_rate: Positive = 0.001
    warm_up: Rate = 0.02
    weight_decay: Annotated[float, Between(0)] = 0.01
    precision: Literal["float32", "mixed_float16", "mixed_bfloat16"] = "float32"
    xla: bool = False


@dataclass(frozen=True)
class TrainingSettings(OptimizerSettings):
    epochs: Count = 8
    steps_per_epoch: Annotated[int, Between(0, 1 << 24)] = 0
    patience: Count = 3
    monitor: Literal["loss", "roc_auc"] = "loss"
    class_weight: Literal["none", "balanced"] = "none"
    word_dropout: Annotated[float, Between(0, 0.5)] = 0.0
