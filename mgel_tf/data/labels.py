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
_LIST_SEPARATOR = re.compile(r"[,;|#/+&\t\r\n]")
_LIST_MARKS = " []{}()'\""  # as in a list that pandas wrote to a cell
_WORD = re.compile(r"\w+")
_NEGATION = re.compile(r"\b(no|not|non|un|neither|without)\b")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")  # or a decimal comma: there is no telling
_MAX_WEIGHT = float(np.finfo(np.float32).max)
_MOST_VALUES_SHOWN = 12


def read_label(
    name: str,
    cells: Sequence[Any],
    positive: Sequence[str],
    where: Callable[[int], str],
    soft: bool = False,
) -> tuple[np.ndarray, str]:
    """Returns a column's targets (1, 0 or NaN), and an account of how each value was read.

    Args:
        name: the label's name.
        cells: its value in each row.
        positive: the class names that count as 1. Any other name counts as 0.
        where: names a row, given its position.
        soft: whether a share of raters stays a share, and is not rounded to 1 or 0.
    """
    values = [spell(cell) for cell in cells]
    counts = Counter(values)
    wanted = {canonical(name) for name in positive}
    by_name = _has_class_names(counts, wanted)
    sides = {value: _named_side(value, wanted) if by_name else _side(value) for value in counts}
    odd = [value for value in counts if sides[value] not in _TARGETS]
    if odd and by_name:
        raise InputError(
            f"{where(values.index(odd[0]))}: label {quoted(name)} is {quoted(odd[0])}, which may be"
            " a class of its own or a list with one that --positive names; add it to --positive if"
            " it is abuse, or else join its words with _"
        )
    if odd:
        raise InputError(
            f"{where(values.index(odd[0]))}: label {quoted(name)} is {quoted(odd[0])}, not 0/1,"
            " true/false, yes/no or a share from 0 to 1; correct it, or give the command the"
            f" abusive classes with --positive (the values are {listed(counts, 10)})"
        )
    targets = {value: _TARGETS[side] for value, side in sides.items()}
    account = f"Label {quoted(name)}: {_account(counts, sides)}"
    if soft and not by_name and (shares := _fractions(counts)):
        targets |= shares
        account += f"; {sum(counts[value] for value in shares):,} of these stay shares"
    return np.array([targets[value] for value in values], np.float32), account


def read_weights(cells: Sequence[Any], where: Callable[[int], str]) -> np.ndarray:
    """How much each row counts: float32 [rows]. An empty cell is 1."""
    values = [spell(cell) for cell in cells]
    weights = {value: 1.0 if is_unknown(value) else _number(value.casefold()) for value in values}
    for value, weight in weights.items():
        if weight is None or not 0 <= weight <= _MAX_WEIGHT or _THOUSANDS.fullmatch(value):
            raise InputError(
                f"{where(values.index(value))}: the weight is {quoted(value)}; write a number of 0"
                " or more, such as 1500 or 1.5"
            )
    return np.array([weights[value] for value in values], np.float32)


def require_classes(positive: Sequence[str], cells: Iterable[Any]) -> None:
    """Refuses a class name that no cell has: it is misspelt, and its rows would count as 0."""
    values = dict.fromkeys(map(spell, cells))
    present = {name for value in values for name in _names(value)}
    for name in positive:
        if canonical(name) not in present:
            raise InputError(
                f"--positive names {quoted(name)}, which no row has;"
                f" the values are {listed(values, 10)}"
            )


def mostly_binary(cells: Sequence[Any]) -> bool:
    """Whether a column looks like a label that needs no `--positive`."""
    sides = Counter(_side(spell(cell)) for cell in cells)
    return sides["positive"] + sides["negative"] > sides["odd"]


def has_fractions(cells: Sequence[Any]) -> bool:
    """Whether some value lies between 0 and 1, as a score or a share of raters does."""
    return bool(_fractions(set(map(spell, cells))))


def spell(cell: Any) -> str:
    """One spelling for a cell of any type."""
    if isinstance(cell, list | tuple):
        return ",".join(map(str, cell)) or "[]"
    return "" if cell is None else str(cell).strip()


def _fractions(values: Iterable[str]) -> dict[str, float]:
    numbers = ((value, _number(value.casefold())) for value in values)
    return {value: number for value, number in numbers if number and 0 < number < 1}


def _has_class_names(values: Collection[str], wanted: set[str]) -> bool:
    """A 0/1 column may stand beside a column of class names."""
    return bool(wanted) and any(_names(value) & wanted or _side(value) == "odd" for value in values)


def _named_side(value: str, wanted: set[str]) -> str:
    if _names(value) & wanted:
        return "positive"
    if is_unknown(value):
        return "unknown"
    # "rude threat" may list two classes, while "not rude" and "counter_hate" are one each.
    words = " ".join(_WORD.findall(value.casefold()))
    held = any(f" {name} " in f" {words} " for name in wanted)
    return "odd" if held and not _NEGATION.search(words) else "negative"


def _side(value: str) -> str:
    folded = value.casefold()
    if is_unknown(value) or folded == "null":  # among class names, NULL is one of them
        return "unknown"
    share = _WORDS.get(folded, _number(folded))
    if share is None or not 0 <= share <= 1:
        return "odd"
    return "positive" if share >= 0.5 else "negative"


def is_unknown(value: str) -> bool:
    return value.casefold() in _UNKNOWN


def _number(value: str) -> float | None:
    if len(value) > 40 or not _NUMBER.fullmatch(value):
        return None
    return float(value.rstrip(" %").replace(",", ".")) / (100 if value.endswith("%") else 1)


def canonical(value: str) -> str:
    folded = value.strip().casefold()
    number = None if "," in folded else _number(folded)
    return folded if number is None else str(number)


def _names(value: str) -> set[str]:
    """A cell may list several classes."""
    return {
        canonical(name)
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
