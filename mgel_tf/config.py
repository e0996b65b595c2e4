"""The settings of each kind of model, read from TOML. `configs/` says what each key does.

A saved model holds its whole config. A key that is added later needs a default under which
older models score as they did.
"""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from mgel_tf import settings
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.settings import Between

Count = Annotated[int, Between(1)]
Positive = Annotated[float, Between(1e-9)]
Seed = Annotated[int, Between(0, 2**31 - 1)]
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


_SCHEMAS: dict[str, type[Config]] = {"nblr": NblrConfig}


def load_config(
    source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> Config:
    """Reads a packaged config or a TOML file, then applies overrides with dotted keys."""
    return config_from(settings.merged(_read(os.fspath(source)), settings.nested(overrides or {})))


def config_from(values: Mapping[str, Any]) -> Config:
    kind = values.get("kind")
    if not isinstance(kind, str) or kind not in _SCHEMAS:
        raise InputError(f"config key 'kind' must be one of {listed(_SCHEMAS)}, not {quoted(kind)}")
    return settings.build(_SCHEMAS[kind], values)


def packaged_configs() -> dict[str, Path]:
    folder = Path(str(files("mgel_tf"))) / "configs"
    # A checkout keeps them beside the package, and a wheel inside it.
    folder = folder if folder.is_dir() else folder.parents[1] / "configs"
    return {path.stem: path for path in sorted(folder.rglob("*.toml"))}


def _read(source: str) -> dict[str, Any]:
    """A config's values, over those of the packaged config that it `extends`."""
    packaged = packaged_configs()
    path = packaged.get(source, Path(source))
    if not path.is_file():
        raise InputError(
            f"no config {quoted(source)}; give a TOML file or one of {listed(packaged)}"
        )
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the config {source}: {error}") from error
    base = values.pop("extends", None)
    if base is not None and str(base) not in packaged:
        raise InputError(f"{source}: 'extends' must be one of {listed(packaged)}")
    return settings.merged(_read(base), values) if base else values
