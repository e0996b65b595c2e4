"""The ensemble's weights and its cascade. Scores here are [windows, members, labels]."""

from collections.abc import Sequence

import numpy as np

from mgel_tf.models.mgel import weighing
from tools.built_in.held_out import HeldOut

_LEVELS = (0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.07, 0.1)
_GUARDED = ("jigsaw_toxic_part", "dynahate", "cad", "hatemoji")
_MOST_LOST = 0.002  # of ROC AUC, for any label on any of those corpora
_LEAST_POSITIVES = 100  # with fewer, the rank of a single row moves the area by more than that


def shares(names: Sequence[str], scores: np.ndarray, held: HeldOut) -> np.ndarray:
    """[members, labels]. The ROC AUC on Jigsaw counts as much as that on all other rows."""

    def best(label: int) -> np.ndarray:
        def merit(weights: np.ndarray) -> float:
            mixed = held.by_row(scores[:, :, label] @ weights)
            return np.nansum([held.area(mixed, label, r) for r in (held.jigsaw, ~held.jigsaw)])

        return max(weighing.candidates(names), key=merit)

    return np.array([best(label) for label in range(scores.shape[2])], np.float32).T


def cascaded(scores: np.ndarray, weights: np.ndarray, clear_below: float) -> np.ndarray:
    """The ensemble's scores, [windows, labels], when its first member settles the clear ones."""
    clear = scores[:, 0].max(axis=1, keepdims=True) < clear_below
    return np.where(clear, scores[:, 0], (scores * weights).sum(axis=1))


def clear_below(scores: np.ndarray, weights: np.ndarray, held: HeldOut) -> float:
    """The highest level that costs next to nothing."""
    guarded = [
        (label, rows)
        for rows in (held.corpus == name for name in _GUARDED)
        for label in np.flatnonzero((held.targets[rows] == 1).sum(axis=0) >= _LEAST_POSITIVES)
    ]

    def areas(level: float) -> np.ndarray:
        own = held.by_row(cascaded(scores, weights, level))
        return np.array([held.area(own[:, n], int(n), rows) for n, rows in guarded])

    whole = areas(0)
    return max((at for at in _LEVELS if np.nanmax(whole - areas(at)) <= _MOST_LOST), default=0.0)
