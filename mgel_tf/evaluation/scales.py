"""Perspective's scale: a score as the chance of a label among texts of which half have it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Scale = tuple[float, float]  # the slope and the intercept, on the log odds
_LEAST_ROWS = 10  # of each class
_SUREST = 1e-7  # float32 cannot tell a probability from 1 past this


def log_odds(scores: Any) -> np.ndarray:
    scores = np.clip(np.asarray(scores, float), _SUREST, 1 - _SUREST)
    return np.log(scores / (1 - scores))


def rescaled(scores: Any, scale: tuple[Any, Any] | None) -> np.ndarray:
    if scale is None:
        return np.asarray(scores, float)
    return (1 + np.tanh((scale[0] * log_odds(scores) + scale[1]) / 2)) / 2


def half_toxic(
    labels: Sequence[str], targets: np.ndarray, scores: np.ndarray, weights: Any = 1.0
) -> Mapping[str, Scale]:
    """Platt's method on held-out rows, weighted so that those with the label make up half.

    So 0.8 means the same for a rare label as for a common one: such a score is four times as
    likely with the label as without it. The arrays are [rows, labels]. A label with too few rows
    gets no scale.
    """
    from sklearn.linear_model import LogisticRegression

    masses, scales = np.where(targets >= 0, weights, 0), {}
    for label, truth, own, mass in zip(labels, targets.T, scores.T, masses.T, strict=True):
        sides, own, mass = (truth == 1)[mass > 0].astype(int), own[mass > 0], mass[mass > 0]
        if np.bincount(sides, minlength=2).min() >= _LEAST_ROWS:
            even = mass * len(mass) / 2 / np.bincount(sides, mass)[sides]
            fit = LogisticRegression().fit(log_odds(own)[:, None], sides, even)
            if fit.coef_.item() > 0:
                scales[label] = round(fit.coef_.item(), 4), round(fit.intercept_.item(), 4)
    return scales
