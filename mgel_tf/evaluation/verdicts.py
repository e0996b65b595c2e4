"""What a model flags by any of its labels, which is what a community sees."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.evaluation import flagging
from mgel_tf.evaluation.scored import Scored, by_label


@dataclass(frozen=True, eq=False)
class Verdicts:
    """A model's answers for some rows."""

    thresholds: Mapping[str, float]  # by label, in the order of the scores
    scores: np.ndarray  # float32 [rows, labels]
    decisions: Sequence[Any] = ()  # a policy's, with the `action`, `rule` and `reason` of each row

    @cached_property
    def flagged(self) -> np.ndarray:
        if self.decisions:
            return np.array([own.flagged for own in self.decisions])
        return flagging.flagged(self.scores, [*self.thresholds.values()])

    @cached_property
    def severity(self) -> np.ndarray:
        """int [rows]: each action's place in `ACTIONS`, or without a policy the flag."""
        ranks = [flagging.ACTIONS.index(own.action) for own in self.decisions]
        return np.array(ranks or self.flagged, int)

    def take(self, rows: np.ndarray) -> "Verdicts":
        decisions = [self.decisions[row] for row in rows] if self.decisions else ()
        return Verdicts(self.thresholds, self.scores[rows], decisions)

    def of_label(self, label: str) -> np.ndarray:
        return self.scores[:, list(self.thresholds).index(label)]

    def by_label(self, examples: Examples) -> dict[str, Scored]:
        return by_label(self.scores, self.thresholds, examples)

    def any_label(self, examples: Examples) -> Scored:
        """The flags as scores of 0 and 1, on the rows that have some label."""
        known, abusive = _truth(examples)
        targets, flags = (own[known].astype(np.float32) for own in (abusive, self.flagged))
        return Scored(list(compress(examples.texts, known)), targets, flags, 0.5)


def flag_figures(flagged: np.ndarray, examples: Examples) -> dict[str, float]:
    """Counts and rates of some flags. A rate with no rows under it is NaN."""
    known, abusive = _truth(examples)
    figures = {"rows": len(flagged), "flags": int(flagged.sum()), "share": _share(flagged)}
    if not examples.labels:
        return figures
    flagged, abusive = flagged[known], abusive[known]
    return figures | {
        "labelled_rows": int(known.sum()),
        "positives": int(abusive.sum()),
        "precision": _share(abusive[flagged]),
        "recall": _share(flagged[abusive]),
        "false_alarms": _share(flagged[~abusive]),
        "flags_per_1000": 1000 * _share(flagged),
        "false_alarms_per_1000": 1000 * _share(flagged & ~abusive),
        "misses_per_1000": 1000 * _share(~flagged & abusive),
    }


def action_figures(verdicts: Verdicts, examples: Examples) -> dict[str, dict[str, Any]]:
    """For each action of a policy: its rows, the rules that chose it, and the abuse among them."""
    found: dict[str, dict[str, Any]] = {}
    for rank, action in enumerate(flagging.ACTIONS if verdicts.decisions else ()):
        chosen = verdicts.severity == rank
        own = flag_figures(chosen, examples)
        rules = Counter(each.rule for each in compress(verdicts.decisions, chosen))
        found[action] = {"rows": own["flags"], "share": own["share"], "rules": dict(rules)}
        if examples.labels:
            found[action] |= {"abusive": own["precision"], "of_all_abuse": own["recall"]}
    return found


def change_counts(ours: Verdicts, other: Verdicts) -> dict[str, float]:
    """Under a policy, a verdict is an action."""
    steps = ours.severity - other.severity
    counts = {
        "changed": int((steps != 0).sum()),
        "share": _share(steps != 0),
        "newly_flagged": int((ours.flagged & ~other.flagged).sum()),
        "no_longer_flagged": int((~ours.flagged & other.flagged).sum()),
    }
    ways = {"stricter": int((steps > 0).sum()), "milder": int((steps < 0).sum())}
    return counts | (ways if ours.decisions else {})


def changed_rows(
    ours: Verdicts, other: Verdicts, texts: Sequence[bytes], places: Sequence[str]
) -> list[dict[str, Any]]:
    """The rows whose verdict differs, with the widest gap between the highest scores first."""
    (rows,) = np.nonzero(ours.severity != other.severity)
    gaps = abs(ours.scores[rows].max(axis=1) - other.scores[rows].max(axis=1))
    return [
        {
            "place": places[row],
            "text": texts[row],
            "flagged": bool(ours.flagged[row]),
            "scores": dict(zip(ours.thresholds, ours.scores[row].tolist(), strict=True)),
            "against": dict(zip(other.thresholds, other.scores[row].tolist(), strict=True)),
            **_actions(ours, other, row),
        }
        for row in rows[np.argsort(-gaps, kind="stable")]
    ]


def _actions(ours: Verdicts, other: Verdicts, row: int) -> dict[str, str]:
    if not ours.decisions:
        return {}
    new, old = ours.decisions[row], other.decisions[row]
    return {"action": new.action, "reason": new.reason, "against_action": old.action}


def _truth(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row has a known label, and whether any of them says abuse."""
    known, abusive = (examples.targets >= 0).any(axis=1), (examples.targets == 1).any(axis=1)
    return np.asarray(known), np.asarray(abusive)


def _share(truths: np.ndarray) -> float:
    return float(truths.mean()) if len(truths) else np.nan
