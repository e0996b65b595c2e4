"""One label's metrics and their bootstrap intervals.

Everything comes from counts at each distinct score, so a resample costs no sort. A test holds
each metric to scikit-learn's, which would take a minute for the same thousand resamples.
"""

import math
from collections.abc import Iterator

import numpy as np

from mgel_tf.evaluation.flagging import reached
from mgel_tf.progress import progress

RESAMPLES = 1000
NAMES = {
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "mcc": "MCC",
    "accuracy": "Accuracy",
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "macro_f1": "Macro F1",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "weighted_f1": "Weighted F1",
    "weighted_precision": "Weighted precision",
    "weighted_recall": "Weighted recall",
}


class Ranking:
    """Rows with known 0/1 targets, ordered by their score."""

    def __init__(self, targets: np.ndarray, scores: np.ndarray) -> None:
        negated, level = np.unique(-scores, return_inverse=True)
        self.levels = -negated
        self._cells = 2 * level + targets.astype(int)

    def flags(self, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """False alarms and hits with no flags, then with the threshold at each level in turn."""
        counts = np.bincount(self._cells[rows] + 2, minlength=2 * len(self.levels) + 2)
        return counts[0::2].cumsum(dtype=float), counts[1::2].cumsum(dtype=float)

    def place(self, threshold: float) -> int:
        """The position in `flags` that stands for a threshold."""
        return int(reached(self.levels, threshold).sum())

    def metrics(self, threshold: float, rows: np.ndarray | slice = slice(None)) -> dict[str, float]:
        alarms, hits = self.flags(rows)
        at = self.place(threshold)
        confusion = hits[at], alarms[at], hits[-1] - hits[at], alarms[-1] - alarms[at]
        figures = {**_areas(alarms, hits), **_at_threshold(*confusion)}
        return {name: float(figures[name]) for name in NAMES}

    def intervals(self, threshold: float) -> dict[str, tuple[float, float]]:
        """95% percentile intervals. A metric that is undefined in a resample skips it."""
        draws = [
            list(self.metrics(threshold, rows).values()) for rows in resamples(len(self._cells))
        ]
        return dict(zip(NAMES, map(interval, np.transpose(draws)), strict=True))


def resamples(count: int) -> Iterator[np.ndarray]:
    random = np.random.RandomState(0)
    for _ in progress("Bootstrap", range(RESAMPLES), unit="resamples"):
        yield random.randint(count, size=count)


def interval(values: np.ndarray) -> tuple[float, float]:
    defined = values[~np.isnan(values)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (math.nan, math.nan)
    return float(low), float(high)


def _areas(alarms: np.ndarray, hits: np.ndarray) -> dict[str, float]:
    """PR AUC is average precision: a trapezoid under that curve would flatter it."""
    if not (alarms[-1] and hits[-1]):
        return {"roc_auc": math.nan, "pr_auc": math.nan}
    precision = hits[1:] / np.maximum(hits[1:] + alarms[1:], 1)
    return {
        "roc_auc": np.trapezoid(hits, alarms) / (hits[-1] * alarms[-1]),
        "pr_auc": (np.diff(hits) * precision).sum() / hits[-1],
    }


def _at_threshold(tp: float, fp: float, fn: float, tn: float) -> dict[str, float]:
    positive, negative, total = _one_class(tp, fp, fn), _one_class(tn, fn, fp), tp + fp + fn + tn
    share = (tp + fn) / total
    return {
        "mcc": _ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "accuracy": (tp + tn) / total,
        **positive,
        **{f"macro_{name}": (positive[name] + negative[name]) / 2 for name in positive},
        **{f"weighted_{n}": share * positive[n] + (1 - share) * negative[n] for n in positive},
    }


def _one_class(right: float, added: float, missed: float) -> dict[str, float]:
    return {
        "f1": _ratio(2 * right, 2 * right + added + missed),
        "precision": _ratio(right, right + added),
        "recall": _ratio(right, right + missed),
    }


def _ratio(above: float, below: float) -> float:
    return above / below if below else 0.0
