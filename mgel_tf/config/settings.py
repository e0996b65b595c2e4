"""Builds frozen dataclasses from nested mappings, refusing unknown keys and wrong values."""

import dataclasses
import math
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from mgel_tf.errors import InputError, quoted

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Between:
    """The range of a number, ends included: `Annotated[int, Between(1)]`."""

    low: float
    high: float = math.inf

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        """pydantic's own bounds name only the end that was passed."""
        from pydantic import AfterValidator

        return handler(Annotated[source, AfterValidator(self._check)])

    def _check(self, number: float) -> float:
        if not (self.low <= number <= self.high and abs(number) < math.inf):
            upper = f"to {self.high:.10g}" if self.high < math.inf else "up"
            raise ValueError(f"from {self.low:g} {upper}")
        return number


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
    from mgel_tf.config.validation import validated  # `--help` need not wait for pydantic

    return validated(cls, values, section)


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
