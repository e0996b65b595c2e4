"""Finds and reads configs: TOML files, packaged or a user's, with dotted overrides."""

import os
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from mgel_tf import settings
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.schemas import SCHEMAS
from mgel_tf.schemas.common import Config
from mgel_tf.schemas.mgel import SavedMember


def load_config(
    source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> Config:
    """Reads a packaged config or a TOML file, then applies overrides with dotted keys."""
    values = settings.merged(read_values(os.fspath(source)), settings.nested(overrides or {}))
    values.pop("experiment", None)  # it says how to measure a model, not how to make one
    return config_from(values)


def config_from(values: Mapping[str, Any]) -> Config:
    kind = values.get("kind")
    if not isinstance(kind, str) or kind not in SCHEMAS:
        raise InputError(f"config key 'kind' must be one of {listed(SCHEMAS)}, not {quoted(kind)}")
    for other in (values.keys() & SCHEMAS.keys()) - {kind}:
        raise InputError(f"unknown config key {quoted(other)} for a {kind}; use a {other} config")
    if kind == "mgel" and isinstance(members := values.get("members"), Mapping):
        values = {**values, "members": {name: _member(name, members[name]) for name in members}}
    return settings.build(SCHEMAS[kind], values)


def _member(name: str, values: Any) -> Config | SavedMember:
    """A saved `model`, or a config of its own, which may extend a packaged one."""
    try:
        if not isinstance(values, Mapping):
            raise InputError("it is a section; set its 'model' or its 'extends'")
        if "model" in values:
            return settings.build(SavedMember, {"model": values["model"]})
        whole = _extended(dict(values), "its config")
        whole.pop("experiment", None)
        return config_from(whole)
    except InputError as error:
        raise InputError(f"member {quoted(name)}: {error}") from error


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
            f"no config {quoted(source)}; give a TOML file or one of {listed(packaged, 50)}"
        )
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the config {source}: {error}") from error
    return _extended(values, source)


def _extended(values: dict[str, Any], source: str) -> dict[str, Any]:
    base, packaged = values.pop("extends", None), packaged_configs()
    if base is not None and str(base) not in packaged:
        raise InputError(f"{source}: 'extends' must be one of {listed(packaged)}")
    return settings.merged(read_values(base), values) if base else values
