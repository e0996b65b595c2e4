"""Checks a config's values with pydantic, and says what is wrong in the terms of a config file."""

import dataclasses
import difflib
import functools
import os
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import pydantic

from mgel_tf.errors import InputError, listed, quoted

T = TypeVar("T")
_RULES = pydantic.ConfigDict(strict=True, extra="forbid", protected_namespaces=())
_WANTED = {
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "string_type": "a string",
    "dict_type": "a section",
    "literal_error": "one of {expected}",
    "too_long": "a list of {max_length}",
    "value_error": "{error}",
}


def validated(cls: type[T], values: Any, section: str) -> T:
    try:
        return _adapter(cls).validate_python(_plain(values))  # type: ignore[arg-type]
    except pydantic.ValidationError as error:
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_message(cls, section, first)) from None


@functools.cache
def _adapter(cls: type) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(_schema(cls))


@functools.cache
def _schema(hint: Any) -> Any:
    """Strict pydantic takes no mapping for a dataclass, and no lone value for a list of one."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is tuple:
        as_tuple = _names if hint == tuple[str, ...] else _as_tuple
        return Annotated[hint, pydantic.BeforeValidator(as_tuple)]
    if origin is Mapping:
        return dict[str, _schema(arguments[1])]  # type: ignore[misc]
    if not (isinstance(hint, type) and dataclasses.is_dataclass(hint)):
        return hint
    hints = get_type_hints(hint, include_extras=True)
    fields: dict[str, Any] = {name: (_schema(own), None) for name, own in hints.items()}
    return Annotated[
        pydantic.create_model(hint.__name__, __config__=_RULES, **fields),
        pydantic.AfterValidator(lambda m: hint(**{k: getattr(m, k) for k in m.model_fields_set})),
    ]


def _as_tuple(value: Any) -> Any:
    return value if isinstance(value, tuple) else (value,)


def _names(value: Any) -> Any:
    """`--set=key=a,b` arrives as one string. A name with a comma needs the form `["a,b"]`."""
    if isinstance(value, str):
        return tuple(filter(None, map(str.strip, value.split(","))))
    return _as_tuple(value)


def _plain(value: Any) -> Any:
    """Python callers bring paths and NumPy's numbers."""
    if isinstance(value, Mapping):
        return {key: _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _message(cls: type, section: str, fault: Mapping[str, Any]) -> str:
    path, context = [name for name in fault["loc"] if isinstance(name, str)], fault.get("ctx", {})
    key, value = quoted((section + ".".join(path)).strip(".")), fault["input"]
    if isinstance(context.get("error"), InputError):  # a section's own check
        return str(context["error"])
    if fault["type"] == "extra_forbidden":
        return f"unknown config key {key}; {_mend(_hint_at(cls, path[:-1]), section, path)}"
    if fault["type"] == "model_type":
        return f"config key {key} is a section; set a key inside it"
    if fault["type"] == "missing":
        wanted = f"a list of {len(get_args(_hint_at(cls, path)))}"
    else:
        wanted = _WANTED.get(fault["type"], "of another type").format(**context)
    shown = quoted(list(value) if isinstance(value, tuple) else value)
    return f"config key {key} must be {wanted}, not {shown}"


def _hint_at(hint: Any, path: list[str]) -> Any:
    for name in path:
        hint = get_args(hint)[1] if get_origin(hint) is Mapping else get_type_hints(hint)[name]
    return hint


def _mend(cls: type, section: str, path: list[str]) -> str:
    prefix, key = section + "".join(f"{name}." for name in path[:-1]), path[-1]
    known = [prefix + name for name in _keys(cls)]
    near = [name for name in known if name.endswith(f".{key}")]
    near = near or [prefix + name for name in difflib.get_close_matches(key, _keys(cls), n=1)]
    return f"did you mean {listed(near)}?" if near else f"the keys are {listed(known, 50)}"


def _keys(cls: Any) -> list[str]:
    return [
        f"{name}.{inner}" if inner else name
        for name, hint in get_type_hints(cls).items()
        for inner in (_keys(hint) if dataclasses.is_dataclass(hint) else [""])
    ]
