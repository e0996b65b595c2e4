"""Reads label values as people write them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mgel_tf.errors import InputError, listed, quoted

DEFAULT_LABEL = "toxicity"
_TARGETS = {"positive": 1.0, "negative": 0.0, "unknown": math.nan}
_WORDS = {"true": 1, "t": 1, "yes": 1, "y": 1, "false": 0, "f": 0, "no": 0, "n": 0}
_UNKNOWN = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>"})
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)? ?%?")
_LIST_SEPARATOR = re.compile(r"[,;|]")
_LIST_MARKS = " []{}()'\""  # as in a list that pandas wrote to a cell
_MOST_VALUES_SHOWN = 12


def read_label(
    name: str, cells: Sequence[Any], positive: Sequence[str], where: Callable[[int], str]
) -> tuple[np.ndarray, str]:
    """Returns a column's targets (1, 0 or NaN), and an account of how each value was read.

    Args:
        name: the label's name.
        cells: its value in each row.
        positive: the class names that count as 1. Any other name counts as 0.
        where: names a row, given its position.
    """
    values = [spell(cell) for cell in cells]
    counts = Counter(values)
    sides = _sides(counts, {_canonical(name) for name in positive})
    odd = [value for value in counts if sides[value] not in _TARGETS]
    if odd:
        raise InputError(
            f"{where(values.index(odd[0]))}: label {quoted(name)} is {quoted(odd[0])}, not 0/1,"
            " true/false, yes/no or a share from 0 to 1; correct it, or give the command the"
            f" abusive classes with --positive (the values are {listed(counts, 10)})"
        )
    targets = np.array([_TARGETS[sides[value]] for value in values], np.float32)
    return targets, f"Label {quoted(name)}: {_account(counts, sides)}"


def require_classes(positive: Sequence[str], cells: Iterable[Any]) -> None:
    """Refuses a class name that no cell has: it is misspelt, and its rows would count as 0."""
    values = dict.fromkeys(map(spell, cells))
    present = {name for value in values for name in _names(value)}
    for name in positive:
        if _canonical(name) not in present:
            raise InputError(
                f"--positive names {quoted(name)}, which no row has;"
                f" the values are {listed(values, 10)}"
            )


def mostly_binary(cells: Sequence[Any]) -> bool:
    """Whether a column looks like a label that needs no `--positive`."""
    sides = Counter(_side(spell(cell)) for cell in cells)
    return sides["positive"] + sides["negative"] > sides["odd"]


def spell(cell: Any) -> str:
    """One spelling for a cell of any type."""
    if isinstance(cell, list | tuple):
        return ",".join(map(str, cell)) or "[]"
    return "" if cell is None else str(cell).strip()


def _sides(values: Collection[str], wanted: set[str]) -> dict[str, str]:
    sides = {value: _side(value) for value in values}
    named = {value for value in values if _names(value) & wanted} if wanted else set()
    # A 0/1 column may stand beside a column of class names.
    if not wanted or (not named and "odd" not in sides.values()):
        return sides
    return {
        value: "positive" if value in named else "unknown" if _is_unknown(value) else "negative"
        for value in values
    }


def _side(value: str) -> str:
    folded = value.casefold()
    if _is_unknown(value) or folded == "null":  # among class names, NULL is one of them
        return "unknown"
    share = _WORDS.get(folded, _number(folded))
    if share is None or not 0 <= share <= 1:
        return "odd"
    return "positive" if share >= 0.5 else "negative"


def _is_unknown(value: str) -> bool:
    return value.casefold() in _UNKNOWN


def _number(value: str) -> float | None:
    if len(value) > 40 or not _NUMBER.fullmatch(value):
        return None
    return float(value.rstrip(" %").replace(",", ".")) / (100 if value.endswith("%") else 1)


def _canonical(value: str) -> str:
    folded = value.strip().casefold()
    number = None if "," in folded else _number(folded)
    return folded if number is None else str(number)


def _names(value: str) -> set[str]:
    """A cell may list several classes."""
    return {
        _canonical(name)
        for name in (value, *(part.strip(_LIST_MARKS) for part in _LIST_SEPARATOR.split(value)))
    }


def _account(counts: Counter[str], sides: Mapping[str, str]) -> str:
    parts = []
    for side in _TARGETS:
        values = Counter({value: n for value, n in counts.items() if sides[value] == side})
        shown = values.most_common(_MOST_VALUES_SHOWN)
        parts += [f"{quoted(v) if v else 'empty'} x {n:,} -> {side}" for v, n in shown]
        if rest := values.total() - sum(n for _, n in shown):
            parts.append(f"{len(values) - len(shown):,} other values x {rest:,} -> {side}")
    return "; ".join(parts)
