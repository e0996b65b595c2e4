"""Chooses the texts of a pile that are most worth labelling: doubtful, varied, and no copies.

It is a greedy A-optimal design. What fine-tuning may add to the log odds is taken for a Gaussian
process over the texts' words and scores. Each pick is the text whose label would most reduce its
variance among the doubtful texts, so a text that is like an earlier pick is worth little.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from mgel_tf.evaluation.flagging import NEVER
from mgel_tf.evaluation.scales import log_odds
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import decode_all

_NOT_PROSE = regex.compile(r"https?://\S+|@\w+|\d+")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{So}]|[\p{L}\p{M}]+")
_READ = 2000  # characters
_COPY = 0.7  # of two texts' words, the share that both have
_REACH = 2.0  # in log odds: how far from a threshold the doubt is halved
_WORD_VARIANCE, _SCORE_VARIANCE = 3.0, 0.04  # about those of NBLR's fine-tuning
_CROWDING = 0.5  # a topic counts by the root of how many texts repeat it, so others get a turn
_SHORTLIST, _PICKS = 2000, 400  # of one round, whose cost is the shortlist's square for each pick


def pick(model: Artifact, texts: Sequence[bytes], scores: np.ndarray, count: int) -> list[int]:
    """The positions of up to `count` texts, the most useful first. Its training texts are last."""
    words = TfidfVectorizer(analyzer=_words, sublinear_tf=True).fit_transform(decode_all(texts))
    words, odds = sparse.csr_array(words), log_odds(scores)
    doubts, known = _doubts(odds, model.thresholds), model.trained_on(texts)
    # A little chance lets in some texts that the model is surer of.
    order = np.argsort(-doubts * np.random.RandomState(0).rand(len(texts)) ** 0.5, kind="stable")
    picked: list[int] = []
    for left in (order[~known[order]], order[known[order]]):
        while len(left) and len(picked) < count:
            rows, left = left[:_SHORTLIST], left[_SHORTLIST:]
            rows = rows[~_copies(words[rows], words[picked]).any(axis=1)] if picked else rows
            found = _greedy(words[rows], odds[rows], doubts[rows]) if len(rows) else ()
            chosen = list(islice(found, min(_PICKS, count - len(picked))))
            picked += rows[chosen].tolist()
            left = np.concatenate([np.delete(rows, chosen), left])
    return picked


def _doubts(odds: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """From 0 to 1, [texts]. It is 1 where the label that is nearest to flagging just flags."""
    on = np.less(thresholds, NEVER)
    margins = (odds - log_odds(thresholds))[:, on].max(axis=1, initial=-30)
    return np.asarray(1 / (1 + (margins / _REACH) ** 2))


def _greedy(words: sparse.csr_array, odds: np.ndarray, doubts: np.ndarray) -> Iterator[int]:
    """The covariance after n picks is `prior - told[:n].T @ told[:n]`."""
    odds = odds - odds.mean(axis=0)
    likeness = (words @ words.T).toarray()
    prior = 1 + _WORD_VARIANCE * likeness + _SCORE_VARIANCE * odds @ odds.T
    noise, copies = 4 / doubts, _copies(words, words)
    stakes = doubts / (likeness**2).sum(axis=1) ** _CROWDING
    variances, reaches = prior.diagonal().copy(), prior**2 @ stakes
    told, free = np.zeros((_PICKS, len(doubts))), np.ones(len(doubts), bool)
    for n in range(_PICKS):
        if not free.any():
            return
        yield (best := int(np.where(free, reaches / (variances + noise), -np.inf).argmax()))
        free &= ~copies[best]
        new = (prior[best] - told[:n, best] @ told[:n]) / np.sqrt(variances[best] + noise[best])
        weighed = stakes * new
        spread = prior @ weighed - (told[:n] @ weighed) @ told[:n]
        reaches += new**2 * (weighed @ new) - 2 * new * spread
        variances, told[n] = variances - new**2, new


def _copies(some: sparse.csr_array, others: sparse.csr_array) -> np.ndarray:
    """bool [some, others]"""
    shared = (some.sign() @ others.sign().T).toarray()
    either = np.diff(some.indptr)[:, None] + np.diff(others.indptr) - shared
    return np.asarray(shared >= _COPY * either)


def _words(text: str) -> list[str]:
    """Links, mentions and numbers are what copies differ in."""
    return _WORD.findall(_NOT_PROSE.sub(" ", text[:_READ].casefold())) or [""]
