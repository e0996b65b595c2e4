"""An audit's figures in words and cells, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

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


class Section(NamedTuple):
    title: str
    method: str
    overall: list[tuple[str, str]]
    rows: list[list[str]]  # with the header


def section(name: str, audit: Audit) -> Section:
    title, method, unit = _WORDS[name]
    overall = {key: value for key, value in audit.items() if key != "rows"}
    rows = [[row, *(cell for _, cell in _cells(own))] for row, own in audit["rows"].items()]
    header = [unit, *map(_name, next(iter(audit["rows"].values())))]
    return Section(title, method, _cells(overall), [header, *rows])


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
