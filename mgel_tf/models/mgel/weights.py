"""The weights of MGEL's Equation 1, and the search for them."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.models.mgel.config import PAPER_MEMBERS

_TENTHS = range(11)


def paper_weights(names: Sequence[str], r1: float, r2: float, r3: float) -> list[float]:
    """p = r3 (r1 byte + r2 character + (1 - r1 - r2) subword) + (1 - r3) nblr"""
    weights = r3 * r1, r3 * r2, r3 * max(0, 1 - r1 - r2), 1 - r3
    return [weights[PAPER_MEMBERS.index(name)] for name in names]


def candidates(names: Sequence[str]) -> np.ndarray:
    """[candidates, members]: r1, r2 and r3 in tenths, or else the weights in tenths."""
    if set(names) == set(PAPER_MEMBERS):
        grid = (ratios for ratios in product(_TENTHS, repeat=3) if sum(ratios[:2]) <= 10)
        return np.array([paper_weights(names, *np.divide(ratios, 10)) for ratios in grid])
    heads = (head for head in product(_TENTHS, repeat=len(names) - 1) if sum(head) <= 10)
    return np.array([(*head, 10 - sum(head)) for head in heads]) / 10


def search(names: Sequence[str], scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The weights with the best ROC AUC, and among equals the least squared error.

    Args:
        scores: one label's, [rows, members].
        targets: 0, 1 or NaN, [rows].
    """
    scores, targets = scores[targets >= 0], targets[targets >= 0]
    if not len(targets):
        return np.full(len(names), 1 / len(names))

    def merit(weights: np.ndarray) -> tuple[float, float]:
        mixed = scores @ weights
        area = np.nan_to_num(Ranking(targets, mixed).metrics(0.5)["roc_auc"])
        return round(float(area), 9), -float(np.mean((mixed - targets) ** 2))

    return max(candidates(names), key=merit)
