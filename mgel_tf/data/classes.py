"""A label column that names one of several classes. Each class becomes a label of its own."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples, label_columns
from mgel_tf.data.labels import canonical, is_unknown, spell
from mgel_tf.data.readers.columns import fold
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.text import Text

MOST_CLASSES = 100
_BENIGN = {"none", "neither", "normal", "neutral", "benign", "clean", "harmless", "safe", "civil"}
_BENIGN |= {"ok", "okay", "fine", "ham", "no", "not", "false", "null", "notabu"}
_BENIGN |= {
    no + joint + harm
    for no in ("no", "not", "non")
    for joint in ("", "_")
    for harm in ("abuse", "abusive", "hate", "hateful", "offensive", "toxic")
}


def read_classes(
    cells: Sequence[Any], where: Callable[[int], str], known: Sequence[str] = ()
) -> tuple[tuple[str, ...], np.ndarray, str]:
    """The classes, one-hot targets [rows, classes] with NaN for an empty cell, and an account.

    With `known`, a model's classes, any other is refused.
    """
    values = [spell(cell) for cell in cells]
    counts = Counter(value for value in values if not is_unknown(value))
    names = _spellings(known or [value for value, _ in counts.most_common()])
    if not names:
        raise InputError("no row names a class; fill the label column in")
    for value in (value for value in counts if _key(value) not in names):
        raise InputError(
            f"{where(values.index(value))}: {quoted(value)} is none of the classes {listed(known)}"
        )
    labels = tuple(known or sorted(names.values(), key=str.casefold))
    places = {value: labels.index(names[_key(value)]) for value in counts}
    one_hot = np.vstack([np.eye(len(labels)), np.full(len(labels), np.nan)]).astype(np.float32)
    targets = one_hot[[places.get(value, -1) for value in values]]
    sizes = zip(labels, (targets == 1).sum(axis=0), strict=True)
    parts = [f"{quoted(label)} x {size:,}" for label, size in sizes]
    if empty := len(values) - counts.total():
        parts.append(f"empty or n/a x {empty:,} -> unknown")
    return labels, targets, f"Classes: {'; '.join(parts)}"


def class_examples(
    texts: Iterable[Text],
    labels: Iterable[Any] | Mapping[str, Iterable[Any]],
    soft: bool = False,
    weights: Iterable[float] | None = None,
) -> Examples:
    """Like `Examples.of`, from one column of names, or else a column for each class."""
    columns = label_columns(labels)
    if len(columns) != 1:
        return Examples.of(texts, columns, soft, weights)
    ((name, cells),) = columns.items()
    rows = Examples.of(texts, {name: [None] * len(cells)}, soft, weights)
    classes, targets, _ = read_classes(cells, lambda row: f"row {row + 1}")
    return replace(rows, labels=classes, targets=targets)


def joined_classes(parts: Sequence[Examples]) -> Examples:
    """One after another. A row with a class is not of those that only other parts have."""
    names = _spellings([label for part in parts for label in part.labels])
    rows = Examples.joined(
        [replace(part, labels=tuple(names[_key(own)] for own in part.labels)) for part in parts]
    )
    known = (rows.targets >= 0).any(axis=1, keepdims=True)
    return replace(rows, targets=np.where(known, np.nan_to_num(rows.targets), rows.targets))


def abusive_classes(labels: Sequence[str], positive: Sequence[str]) -> tuple[str, ...]:
    """Those that `positive` names; else all but one called "none" or the like; else none."""
    keys = list(map(_key, labels))
    for name in (name for name in positive if _key(name) not in keys):
        raise InputError(f"--positive names {quoted(name)}, but the classes are {listed(labels)}")
    wanted = set(map(_key, positive))
    if not wanted:
        # Among three numbers, 0 may be anything: Davidson's is hate.
        benign = {_key("0")} if set(keys) == {_key("0"), _key("1")} else _BENIGN
        wanted = set(keys) - benign if benign & set(keys) else set()
    return tuple(label for label, key in zip(labels, keys, strict=True) if key in wanted)


def _spellings(values: Sequence[str]) -> dict[str, str]:
    """The first spelling of each class."""
    names = {_key(value): value for value in reversed(values)}
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"the labels have {len(names):,} values, past the limit of {MOST_CLASSES} classes;"
            " check --label_columns"
        )
    return names


def _key(name: str) -> str:
    """The same whatever the letter case and the word separator, and for 1 and 1.0."""
    return fold(canonical(name))
