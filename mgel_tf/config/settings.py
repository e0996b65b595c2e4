"""Builds frozen dataclasses from nested mappings, refusing unknown keys and wrong values."""

import dataclasses
import difflib
import math
import os
import tomllib
from collections.abc import Mapping
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

from mgel_tf.errors import InputError, listed, quoted

T = TypeVar("T")
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "a string"}


class Between(NamedTuple):
    """The range of a number, ends included: `Annotated[int, Between(1)]`."""

    low: float
    high: float = math.inf


def later(default: T) -> T:
    """A key that released configs lack. `values_of` leaves it out while it has this default."""
    return dataclasses.field(default=default, metadata={"later": True})


def values_of(value: Any) -> Any:
    """`dataclasses.asdict`, but new keys do not change the hashes that name a run's checkpoints."""
    if isinstance(value, Mapping):
        return {name: values_of(own) for name, own in value.items()}
    if not dataclasses.is_dataclass(value):
        return value
    return {
        field.name: values_of(getattr(value, field.name))
        for field in dataclasses.fields(value)
        if not (field.metadata.get("later") and getattr(value, field.name) == field.default)
    }


def build(cls: type[T], values: Any, section: str = "") -> T:
    if not isinstance(values, Mapping):
        raise InputError(f"config key {quoted(section[:-1])} is a section; set a key inside it")
    hints = get_type_hints(cls, include_extras=True)
    for key in values.keys() - hints.keys():
        raise _unknown_key(cls, section, key)
    return cls(**{key: _checked(hints[key], value, section + key) for key, value in values.items()})


def nested(dotted: Mapping[str, Any]) -> dict[str, Any]:
    """{"a.b": 1} to {"a": {"b": 1}}."""
    tree: dict[str, Any] = {}
    for key, value in dotted.items():
        for name in reversed(key.split(".")):
            value = {name.strip(): value}
        tree = merged(tree, value)
    return tree


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if both else value
    return result


def parse_override(text: str) -> tuple[str, Any]:
    """Reads `key=value`. The value is TOML, and a string needs no quotes."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set={quoted(text)} has no value; write --set=key=value")
    value = value.lower() if value.lower() in ("true", "false") else value
    for spelling in (value, f"[{value}]" if "," in value else f"0{value}"):
        try:
            return key, tomllib.loads(f"value = {spelling}")["value"] if value else ""
        except tomllib.TOMLDecodeError:
            continue
    return key, value


def _checked(hint: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    value = value.item() if hasattr(value, "item") and not value.ndim else value  # NumPy's numbers
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return build(hint, value, key + ".")
    if origin is Annotated:
        return _within(arguments[1], _checked(arguments[0], value, key), key)
    if origin is Mapping:
        _require(isinstance(value, Mapping), key, "a section", value)
        if arguments[1] is Any:
            return value
        return {name: _checked(arguments[1], own, f"{key}.{name}") for name, own in value.items()}
    if origin is tuple:
        return _sequence(arguments, value, key)
    if origin is Literal:
        _require(value in arguments, key, f"one of {listed(arguments)}", value)
        return value
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    value = float(value) if hint is float and type(value) is int else value
    _require(type(value) is hint, key, _TYPE_NAMES[hint], value)
    return value


def _within(bounds: Between, number: float, key: str) -> float:
    upper = f"to {bounds.high:.10g}" if math.isfinite(bounds.high) else "up"
    inside = bounds.low <= number <= bounds.high and math.isfinite(number)
    _require(inside, key, f"from {bounds.low:g} {upper}", number)
    return number


def _sequence(hints: tuple[Any, ...], value: Any, key: str) -> tuple[Any, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    _require(hints[-1] is ... or len(items) == len(hints), key, f"a list of {len(hints)}", value)
    return tuple(_checked(hints[0], item, key) for item in items)


def _require(met: bool, key: str, wanted: str, value: Any) -> None:
    if not met:
        raise InputError(f"config key {quoted(key)} must be {wanted}, not {quoted(value)}")


def _unknown_key(cls: type, section: str, key: str) -> InputError:
    known = [section + name for name in _keys(cls)]
    near = [name for name in known if name.endswith(f".{key}")]
    near = near or [section + name for name in difflib.get_close_matches(key, _keys(cls), n=1)]
    mend = f"did you mean {listed(near)}?" if near else f"the keys are {listed(known, 50)}"
    return InputError(f"unknown config key {quoted(f'{section}{key}')}; {mend}")


def _keys(cls: Any) -> list[str]:
    return [
        f"{name}.{inner}" if inner else name
        for name, hint in get_type_hints(cls).items()
        for inner in (_keys(hint) if dataclasses.is_dataclass(hint) else [""])
    ]
