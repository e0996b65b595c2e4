"""Seeded, stratified splits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgel_tf.data.examples import Examples

PAPER_FRACTIONS = (0.48, 0.32, 0.20)  # MGEL: a fifth for test, and the rest cut 60/40
HOLD_OUT_FRACTIONS = (0.9, 0.1)


class Split(NamedTuple):
    train: Examples
    validation: Examples

    @classmethod
    def whole(cls, rows: Examples) -> "Split":
        """With nothing held out."""
        return cls(rows, rows.take(np.arange(0)))


def stratified_parts(targets: np.ndarray, fractions: Sequence[float], seed: int) -> np.ndarray:
    """Deals rows into parts 0, 1, ..., each with its share of every combination of labels."""
    if not len(targets):
        return np.zeros(0, int)
    _, strata = np.unique(np.nan_to_num(targets, nan=-1), axis=0, return_inverse=True)
    sizes = np.bincount(strata)
    # Unlike the newer generators, RandomState gives the same numbers in every NumPy release.
    order = np.lexsort((np.random.RandomState(seed).permutation(len(strata)), strata))
    ranks = np.argsort(order) - (np.cumsum(sizes) - sizes)[strata]
    return np.searchsorted(np.cumsum(fractions)[:-1], (ranks + 0.5) / sizes[strata], side="right")


def grouped_parts(examples: Examples, fractions: Sequence[float], seed: int) -> np.ndarray:
    """Like `stratified_parts`, but all copies of a text go to one part."""
    texts = examples.coarse_fingerprints
    _, first, group = np.unique(texts, return_index=True, return_inverse=True)
    return stratified_parts(examples.hard().targets[first], fractions, seed)[group]


def hold_out(examples: Examples, seed: int, most: float = math.inf) -> Split:
    """Nine tenths to train on, and a tenth, or about `most` rows, that shares no text with them."""
    fraction = most / max(len(examples), 1)
    fractions = (1 - fraction, fraction) if fraction < HOLD_OUT_FRACTIONS[1] else HOLD_OUT_FRACTIONS
    held = grouped_parts(examples, fractions, seed) == 1
    return Split(examples.take(~held), examples.take(held))


def hold_out_texts(shuffled: Sequence[bytes], most: int) -> list[bytes]:
    """A twentieth of raw texts, which have no labels to stratify by."""
    distinct = list(dict.fromkeys(shuffled))
    return distinct[: min(most, len(distinct) // 20)]
