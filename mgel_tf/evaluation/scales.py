"""Perspective's scale: a score as the chance of abuse among texts of which half are toxic."""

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
    labels: Sequence[str], targets: np.ndarray, scores: np.ndarray
) -> Mapping[str, Scale]:
    """Platt's method on held-out rows, weighted so that those with any label make up half.

    The arrays are [rows, labels]. A label with too few rows gets no scale.
    """
    from sklearn.linear_model import LogisticRegression

    toxic, scales = (targets == 1).any(axis=1), {}
    for label, truth, own in zip(labels, targets.T, scores.T, strict=True):
        known = truth >= 0
        counts = np.bincount(toxic[known], minlength=2)
        if min(*counts, (truth == 1).sum()) >= _LEAST_ROWS:
            weights = (counts.mean() / counts)[toxic[known].astype(int)]
            fit = LogisticRegression().fit(log_odds(own[known])[:, None], truth[known], weights)
            if fit.coef_.item() > 0:
                scales[label] = round(fit.coef_.item(), 4), round(fit.intercept_.item(), 4)
    return scales
