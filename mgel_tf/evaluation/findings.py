"""All that `evaluate` finds, from scores alone. The JSON, the tables and the report show it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.errors import InputError, quoted
from mgel_tf.evaluation import flagging, thresholds
from mgel_tf.evaluation.comparison import HEADLINES, WORSE, Comparison, compare
from mgel_tf.evaluation.metrics import NAMES
from mgel_tf.evaluation.scales import Scale, rescaled
from mgel_tf.evaluation.scored import Scored
from mgel_tf.evaluation.verdicts import (
    Verdicts,
    action_figures,
    change_counts,
    changed_rows,
    flag_figures,
)

MOST_GROUPS = 1000
_USUAL_THRESHOLDS = (0.5, 0.7, 0.8, 0.9)  # what Perspective's clients choose


@dataclass(frozen=True, eq=False)
class Findings:
    rows: Examples  # with no labels, for unlabelled traffic
    places: Sequence[str]
    name: str
    verdicts: Verdicts
    other_name: str | None = None
    other: Verdicts | None = None
    by: str | None = None
    members: Mapping[str, np.ndarray] = field(default_factory=dict)  # each group's rows
    matched: Mapping[str, Any] | None = None
    scales: Mapping[str, Scale] = field(default_factory=dict)
    notes: Sequence[str] = ()
    classes: Mapping[str, Any] = field(default_factory=dict)  # what `class_figures` gives

    @cached_property
    def labels(self) -> dict[str, Scored]:
        return self.verdicts.by_label(self.rows)

    @cached_property
    def flagged(self) -> dict[str, float]:
        return flag_figures(self.verdicts.flagged, self.rows)

    @cached_property
    def actions(self) -> dict[str, dict[str, Any]]:
        return action_figures(self.verdicts, self.rows)

    @cached_property
    def compared(self) -> dict[str, Comparison]:
        theirs = self.other.by_label(self.rows) if self.other else {}
        return {name: compare(self.labels[name], theirs[name]) for name in theirs}

    @cached_property
    def flags_compared(self) -> Comparison:
        """A flag has no ranking, so no AUC."""
        if not (self.other and self.labels):
            return {}
        both = compare(self.verdicts.any_label(self.rows), self.other.any_label(self.rows))
        return {metric: entry for metric, entry in both.items() if not metric.endswith("_auc")}

    @cached_property
    def changes(self) -> dict[str, Any]:
        """Labelled rows get counts alone, so that their figures can be shared without a text."""
        if not self.other:
            return {}
        counts: dict[str, Any] = change_counts(self.verdicts, self.other)
        if not self.labels:
            counts["rows"] = changed_rows(self.verdicts, self.other, self.rows.texts, self.places)
        return counts

    @cached_property
    def groups(self) -> dict[str, dict[str, Any]]:
        return {name: self._group(rows) for name, rows in self.members.items()}

    def worse(self) -> list[str]:
        """The headline figures in which the model is surely worse than the other."""
        named = [(quoted(label), own) for label, own in self.compared.items()]
        return [
            f"{NAMES[metric]} of {name}"
            for name, comparison in (*named, ("the flags by any label", self.flags_compared))
            for metric in HEADLINES
            if metric in comparison and comparison[metric]["verdict"] == WORSE
        ]

    def as_json(self) -> dict[str, Any]:
        labels = {label: scored.summary for label, scored in self.labels.items()}
        found = {"rows": len(self.rows), "labels": labels, "flagged": self.flagged}
        if self.classes:
            found["classes"] = self.classes
        if self.actions:
            found["actions"] = self.actions
        if self.other:
            found["against"] = {
                "model": self.other_name,
                "labels": self.compared,
                "flagged": self.flags_compared,
                "changes": self.changes,
                "worse": self.worse(),
            }
        if self.by:
            found["by"] = {"column": self.by, "groups": self.groups}
        if self.matched:
            found["matched"] = self.matched
        return {**found, "warnings": self.notes}

    def _group(self, members: np.ndarray) -> dict[str, Any]:
        rows, verdicts = self.rows.take(members), self.verdicts.take(members)
        labels = {
            label: {"rows": len(own.targets), "positives": int(own.targets.sum())}
            | own.ranking.metrics(own.threshold)
            for label, own in verdicts.by_label(rows).items()
        }
        found = {
            "rows": len(rows),
            "labels": labels,
            "flagged": flag_figures(verdicts.flagged, rows),
        }
        if self.actions:
            found["actions"] = action_figures(verdicts, rows)
        if self.other:
            found["changes"] = change_counts(verdicts, self.other.take(members))
        return found


def grouped(values: Sequence[str], column: str) -> dict[str, np.ndarray]:
    """The rows of each value, whatever its letter case, with the largest group first."""
    spellings: dict[str, str] = {}
    rows = defaultdict(list)
    for row, value in enumerate(values):
        rows[spellings.setdefault(value.casefold(), value or "(empty)")].append(row)
    if len(rows) > MOST_GROUPS:
        raise InputError(
            f"{quoted(column)} has {len(rows):,} values, past the limit of {MOST_GROUPS:,} groups;"
            " give --by a column such as a channel or a language"
        )
    return {name: np.array(rows[name]) for name in sorted(rows, key=lambda name: -len(rows[name]))}


def matched_thresholds(
    stored: Verdicts, ours: np.ndarray, scale: Scale | None, rows: Examples
) -> list[dict[str, Any]]:
    """For some thresholds on stored scores, the one on our scores [rows] that flags as many."""

    def match(level: float) -> dict[str, Any]:
        theirs = flagging.flagged(stored.scores, [level])
        (found,) = thresholds.for_count(ours[:, None], [0.5], theirs.sum()) or [flagging.NEVER]
        flags = flagging.reached(ours, found)
        served = float(rescaled(found, scale)) if found < flagging.NEVER else found
        return {
            "stored_threshold": level,
            "threshold": found,
            "perspective_threshold": served,
            "both_flag": int((theirs & flags).sum()),
            "stored": flag_figures(theirs, rows),
            "model": flag_figures(flags, rows),
        }

    return [match(level) for level in sorted({*_USUAL_THRESHOLDS, *stored.thresholds.values()})]
