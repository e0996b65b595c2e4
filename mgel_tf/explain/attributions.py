"""Shares NBLR's log odds out among a window's words, exactly."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from scipy import sparse

from mgel_tf.explain.explanations import Window
from mgel_tf.featurizers import NGrams, codepoints
from mgel_tf.featurizers.base import traced


class NGramAttributions:
    """Each feature's term is split evenly among its occurrences, and then among their characters.

    So a window's words sum to its log odds, less the bias.
    """

    def __init__(self, ngrams: NGrams, weights: np.ndarray) -> None:
        self._entries, self._occurrences = traced(ngrams.entries), traced(ngrams.occurrences)
        self._decode, self._weights = traced(codepoints.decode), weights

    def __call__(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """For each window, [words, labels]."""
        texts = [window.text for window in windows]
        running = np.cumsum(np.pad(self._by_character(texts), [(1, 0), (0, 0)]), axis=0)
        limits = np.cumsum([0, *self._lengths(texts)])
        lengths = iter(self._lengths([word for window in windows for word in window.words]))
        attributions = []
        for window, first, last in zip(windows, limits, limits[1:], strict=False):
            # Folding may join the characters of two words, so their lengths need not add up.
            ends = np.minimum(np.cumsum([first, *(next(lengths) for _ in window.words)]), last)
            ends[-1] = last
            attributions.append(np.diff(running[ends], axis=0))
        return attributions

    def _lengths(self, texts: Sequence[str]) -> np.ndarray:
        """How many characters each text has after folding, less its spaces."""
        codes, rows = map(np.asarray, self._decode(tf.constant(texts, tf.string)))
        return np.bincount(rows[codes != codepoints.SPACE], minlength=len(texts))

    def _by_character(self, texts: Sequence[str]) -> np.ndarray:
        """[folded characters but spaces, labels]"""
        batch = tf.constant(texts, tf.string)
        codes, owners = map(np.asarray, self._decode(batch))
        rows, columns, values = map(np.asarray, self._entries(batch))
        features = sparse.csr_array((values, (rows, columns)), (len(texts), len(self._weights)))
        starts, ends, columns = map(np.asarray, self._occurrences(batch))
        rows = owners[starts]
        _, which, copies = np.unique(rows << 32 | columns, return_inverse=True, return_counts=True)
        value = features[rows, columns] / copies[which] if len(rows) else np.empty(0)
        # An n-gram of spaces alone belongs to its whole text.
        before = np.cumsum([0, *(codes != codepoints.SPACE)])
        blank = before[starts] == before[ends]
        first = before[np.where(blank, np.searchsorted(owners, rows), starts)]
        last = before[np.where(blank, np.searchsorted(owners, rows, "right"), ends)]
        each = (value / np.maximum(last - first, 1))[:, None] * self._weights[columns]
        steps = np.zeros((before[-1] + 1, each.shape[1]))
        np.add.at(steps, first, each)
        np.add.at(steps, last, -each)
        return np.cumsum(steps, axis=0)[:-1]
