"""Chooses a threshold on held-out rows. Each is None if no threshold will do."""

import bisect
from collections.abc import Sequence

import numpy as np

from mgel_tf.evaluation.flagging import HIGHEST_THRESHOLD, NEVER, flagged
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.evaluation.scales import log_odds

_SHIFTS = range(-50 << 24, 50 << 24)  # of the log odds, in steps finer than float32's


def best_for_macro_f1(targets: np.ndarray, scores: np.ndarray, slack: float = 0) -> float | None:
    """The middle of the cuts that are within `slack` standard errors of the best.

    Macro F1 is flat near its top, so which cut is the very best is mostly chance.
    """
    ranking = _known(targets, scores)
    alarms, hits = ranking.flags()
    if not (alarms[-1] and hits[-1]) or len(ranking.levels) < 2:
        return None
    passes, errors = alarms[-1] - alarms, alarms + hits[-1] - hits
    merits = (hits / (2 * hits + errors) + passes / (2 * passes + errors))[1:-1]
    best = merits.max()
    error = np.sqrt(best * (1 - best) / (alarms[-1] + hits[-1]))
    near = np.flatnonzero(merits >= best - slack * error)
    return _below(ranking, int(near[(len(near) - 1) // 2]))


def for_precision(targets: np.ndarray, scores: np.ndarray, least: float) -> float | None:
    ranking = _known(targets, scores)
    alarms, hits = (counts[1:] for counts in ranking.flags())
    return _most_found(ranking, hits, hits / (hits + alarms) >= least)


def for_false_alarms(targets: np.ndarray, scores: np.ndarray, most: float) -> float | None:
    """`most` is a share of the clean rows."""
    ranking = _known(targets, scores)
    alarms, hits = (counts[1:] for counts in ranking.flags())
    return _most_found(ranking, hits, alarms / alarms.max(initial=1) <= most)


def for_recall(targets: np.ndarray, scores: np.ndarray, least: float) -> float | None:
    """The one with the fewest flags."""
    ranking = _known(targets, scores)
    hits = ranking.flags()[1][1:]
    enough = (hits > 0) & (hits / hits.max(initial=1) >= least)
    return _below(ranking, int(np.argmax(enough))) if enough.any() else None


def for_count(scores: np.ndarray, start: Sequence[float], most: int) -> list[float] | None:
    """Thresholds by which any label flags as near to `most` rows as ties allow, and no more.

    `scores` is [rows, labels]. All of `start` move by the same log odds, so that the labels keep
    their balance. One that is off stays off.
    """

    def moved(shift: int) -> list[float]:
        odds = np.exp(log_odds(start) + shift / (1 << 24))
        new = np.minimum(odds / (1 + odds), HIGHEST_THRESHOLD).astype(np.float32)
        return np.where(np.less(start, NEVER), new, NEVER).tolist()

    def fewer(shift: int) -> int:
        return -int(flagged(scores, moved(shift)).sum())

    first = bisect.bisect_left(_SHIFTS, -most, key=fewer)
    if first == len(_SHIFTS) or not fewer(_SHIFTS[first]):
        return None
    last = bisect.bisect_right(_SHIFTS, fewer(_SHIFTS[first]), key=fewer) - 1
    return moved(_SHIFTS[(first + last) // 2])  # so that a last digit's change flips no row


def _known(targets: np.ndarray, scores: np.ndarray) -> Ranking:
    """No threshold tells 1 from the score just below it, since a threshold of 1 flags nothing."""
    return Ranking(targets[targets >= 0], np.minimum(scores[targets >= 0], HIGHEST_THRESHOLD))


def _most_found(ranking: Ranking, hits: np.ndarray, allowed: np.ndarray) -> float | None:
    """Of the allowed levels that find the most abuse, the one with the fewest false alarms."""
    found = hits * allowed
    return _below(ranking, int(np.argmax(found))) if found.any() else None


def _below(ranking: Ranking, level: int) -> float:
    """Halfway to the next lower score, so that a last digit's change flips no row."""
    above, below = np.append(ranking.levels, 0)[level : level + 2]
    middle = np.float32((above + below) / 2)
    return float(middle if middle > below else above)
