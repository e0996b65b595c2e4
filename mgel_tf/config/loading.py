"""Finds and reads configs: TOML files, packaged or a user's, with dotted overrides."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from mgel_tf.config import settings
from mgel_tf.errors import InputError, listed, quoted


def packaged_configs() -> dict[str, Path]:
    folder = Path(str(files("mgel_tf"))) / "configs"
    # A checkout keeps them beside the package, and a wheel inside it.
    folder = folder if folder.is_dir() else folder.parents[1] / "configs"
    paths = [*sorted(folder.glob("*.toml")), *sorted(folder.glob("*/*.toml"))]
    return {path.stem: path for path in paths}


def config_groups() -> dict[str, list[str]]:
    """The names in each folder of packaged configs. The group "configs" is the plain ones."""
    groups: dict[str, list[str]] = {}
    for name, path in packaged_configs().items():
        groups.setdefault(path.parent.name, []).append(name)
    return groups


def read_values(source: str) -> dict[str, Any]:
    """A config's values, over those of the packaged config that it `extends`."""
    packaged = packaged_configs()
    path = packaged.get(source, Path(source))
    if not path.is_file():
        raise InputError(
            f"no config {quoted(source)}; give a TOML file's path from the working directory, or"
            f" one of {listed(packaged, 50)}"
        )
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the config {source}: {error}") from error
    return extended(values, source)


def extended(values: dict[str, Any], source: str) -> dict[str, Any]:
    base, packaged = values.pop("extends", None), packaged_configs()
    if base is not None and str(base) not in packaged:
        raise InputError(f"{source}: 'extends' must be one of {listed(packaged)}")
    return settings.merged(read_values(base), values) if base else values
