"""Chooses the texts of a pile that are most worth labelling: doubtful, varied, and no copies.

A text is worth the model's doubt about it, times how much of the pile's vocabulary it speaks for.
Each pick uses up some of its words' worth, so the next one is about something else.
"""

import heapq
from collections.abc import Sequence

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from mgel_tf.evaluation.flagging import NEVER
from mgel_tf.evaluation.scales import log_odds
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import decode_all

_NOT_PROSE = regex.compile(r"https?://\S+|@\w+|\d+")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{So}]|[\p{L}\p{M}]+")
_READ = 2000  # characters
_COPY = 0.7  # of two texts' words, the share that both have
_LEFT = 0.5  # of a word's worth, after a pick that has it
_REACH = 2.0  # in log odds: how far from a threshold the doubt is halved
_LENGTH = 0.5  # a long text teaches more, but less about each word, and takes longer to read


def doubt(scores: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """From 0 to 1, [texts]. It is 1 where the label that is nearest to flagging just flags."""
    on = np.less(thresholds, NEVER)
    margins = (log_odds(scores) - log_odds(thresholds))[:, on].max(axis=1, initial=-30)
    return np.asarray(1 / (1 + (margins / _REACH) ** 2))


def pick(model: Artifact, texts: Sequence[bytes], scores: np.ndarray, count: int) -> list[int]:
    """The positions of up to `count` texts, the most useful first. Its training texts are last."""
    doubts = doubt(scores, model.thresholds) * np.where(model.trained_on(texts), 1e-9, 1)
    words = CountVectorizer(analyzer=_words, binary=True).fit_transform(decode_all(texts))
    words = sparse.csr_array(words)
    sizes = np.diff(words.indptr)
    spread = np.bincount(words.indices)
    worth = np.log(spread) * np.log(len(texts) / spread) + 0.01
    merits = doubts / (sizes + 1) ** _LENGTH
    # A gain only ever falls, so a stale one at the top of the heap is all that needs renewing.
    heap = list(zip((-merits * (words @ worth)).tolist(), range(len(texts)), strict=True))
    heapq.heapify(heap)
    picked: list[int] = []
    holders: list[list[int]] = [[] for _ in worth]  # for each word, the picks that have it
    while heap and len(picked) < count:
        _, row = heapq.heappop(heap)
        own = words.indices[words.indptr[row] : words.indptr[row + 1]]
        gain = merits[row] * worth[own].sum()
        if heap and gain < -heap[0][0] * (1 - 1e-9):
            heapq.heappush(heap, (-gain, row))
        elif not _is_copy([holders[word] for word in own], sizes):
            picked.append(row)
            worth[own] *= _LEFT
            for word in own:
                holders[word].append(row)
    return picked


def _is_copy(holders: list[list[int]], sizes: np.ndarray) -> bool:
    picks, shared = np.unique(np.concatenate(holders).astype(int), return_counts=True)
    return bool((shared / (len(holders) + sizes[picks] - shared) >= _COPY).any())


def _words(text: str) -> list[str]:
    """Links, mentions and numbers are what copies differ in."""
    return _WORD.findall(_NOT_PROSE.sub(" ", text[:_READ].casefold())) or [""]
