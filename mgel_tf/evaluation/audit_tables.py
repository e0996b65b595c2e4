"""An audit's figures in words and cells, for the terminal and the report alike."""

import functools
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mgel_tf.data.augmentation import SPELLINGS, disguised
from mgel_tf.evaluation.audits import Audit
from mgel_tf.formatting import figure

_WORDS = {
    "hatecheck": (
        "HateCheck, by behaviour",
        "Cases written to test one behaviour each (Röttger et al. 2021). Accuracy is the label's,"
        " at its threshold. Flagged is by any label.",
        "behaviour",
    ),
    "identities": (
        "Identities",
        "Templates that name an identity (Dixon et al. 2018). False alarms are harmless ones that"
        " any label flags. A low BPSN AUC means that harmless mentions outscore other abuse, and a"
        " low BNSP AUC that abuse of the group is missed.",
        "identity",
    ),
    "disguises": (
        "Disguised spelling",
        "Toxic comments as people disguised them (Ye, Le and Lee 2023), then with every longer word"
        " respelled by rule. The threshold flags 5% of benign news comments (Price et al. 2020),"
        " which the rules respell too.",
        "disguise",
    ),
}


# The figure that ranks an audit's rows, whether a high one is bad, and how many rows are marked.
_WORST = {
    "hatecheck": ("accuracy", False, 5),
    "identities": ("false_alarms", True, 5),
    "disguises": ("recall", False, 2),
}


class Row(NamedTuple):
    name: str
    description: str
    example: str
    cells: list[str]
    worst: bool


class Section(NamedTuple):
    title: str
    method: str
    marked: str  # which rows are marked
    overall: list[tuple[str, str]]
    header: list[str]
    rows: list[Row]


def section(name: str, audit: Audit) -> Section:
    title, method, unit = _WORDS[name]
    key, high, _ = _WORST[name]
    overall = {key: value for key, value in audit.items() if key != "rows"}
    worst = _worst(name, audit["rows"])
    rows = [
        Row(row, *_described(name, row), [cell for _, cell in _cells(own)], row in worst)
        for row, own in audit["rows"].items()
    ]
    header = [unit, *map(_name, next(iter(audit["rows"].values())))]
    marked = f"The rows with the {'most' if high else 'lowest'} {_name(key)} are marked."
    return Section(title, method, marked * bool(worst), _cells(overall), header, rows)


def _worst(audit: str, rows: Mapping[str, Any]) -> list[str]:
    """A row that does as well as the best is not among them."""
    key, high, count = _WORST[audit]
    merits = {name: -own[key] if high else own[key] for name, own in rows.items()}
    ranked = sorted(merits, key=merits.__getitem__)
    return [name for name in ranked[:count] if merits[name] < merits[ranked[-1]]]


def _described(audit: str, row: str) -> tuple[str, str]:
    if audit == "identities":
        return f"Harmless and toxic uses of “{row}”", f"Our new neighbours are {row}."
    known = _descriptions()[audit]
    if row in SPELLINGS:
        (example,) = disguised([known["undisguised"][1]], row, 1)
        return known[row][0], example.replace("\u200b", "·")
    description, example = known.get(row, ("", ""))
    return description, example


@functools.cache
def _descriptions() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_name("audit_rows.toml").read_text("utf-8"))


def _cells(figures: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(_name(key), _cell(key, value)) for key, value in figures.items()]


def _name(key: str) -> str:
    words = key.replace("non_", "non-").split("_")
    return " ".join(word.upper() if word in ("auc", "bpsn", "bnsp") else word for word in words)


def _cell(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    return figure(value, 3) if key.endswith("auc") else f"{figure(100 * value, 1)}%"
