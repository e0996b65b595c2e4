"""Two models on the same rows: is the difference more than the luck of the draw?"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mgel_tf.evaluation.metrics import NAMES, interval, resamples
from mgel_tf.evaluation.scored import Scored

BETTER, WORSE, NOISE = "better", "worse", "may be noise"
HEADLINES = ("macro_f1", "roc_auc")

Comparison = dict[str, dict[str, Any]]


def compare(ours: Scored, other: Scored) -> Comparison:
    """For each metric, `ours` less `other`, each at its own threshold.

    The bootstrap is paired: both models meet the same resamples, so the luck that they share
    cancels. Two separate intervals may overlap where this one is clear of zero.
    """

    def figures(scored: Scored, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.array(list(scored.ranking.metrics(scored.threshold, rows).values()))

    draws = [figures(ours, rows) - figures(other, rows) for rows in resamples(len(ours.targets))]
    columns = zip(NAMES, figures(ours), figures(other), np.transpose(draws), strict=True)
    return {name: _difference(float(a), float(b), own) for name, a, b, own in columns}


def _difference(ours: float, other: float, draws: np.ndarray) -> dict[str, Any]:
    low, high = interval(draws)
    return {
        "model": ours,
        "against": other,
        "difference": ours - other,
        "interval": (low, high),
        "verdict": BETTER if low > 0 else WORSE if high < 0 else NOISE,
    }


def in_words(comparison: Mapping[str, Mapping[str, Any]], rows: int) -> list[str]:
    return [
        f"{NAMES[name]}: {_sentence(comparison[name], rows)}"
        for name in HEADLINES
        if name in comparison and not np.isnan(comparison[name]["difference"])
    ]


def _sentence(entry: Mapping[str, Any], rows: int) -> str:
    low, high = (100 * end for end in entry["interval"])
    points = f"{100 * entry['difference']:+.1f} points"
    span = f"on these {rows:,} rows, its 95% interval is {low:+.1f} to {high:+.1f}."
    if entry["verdict"] == NOISE:
        return f"the difference, {points}, may be noise: {span}"
    return f"the model is {entry['verdict']} by {points.lstrip('+-')}: {span}"
