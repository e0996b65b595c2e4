"""A decision as scores, for clients that know no actions and compare a score with their own level.

Perspective's clients hold a post back from 0.7, and hide it from 0.8 or 0.9.
"""

from collections.abc import Sequence

import numpy as np

from mgel_tf.moderation.policy import Decision, overall

_BANDS = {"allow": (0, 0.49), "review": (0.71, 0.79), "hide": (0.95, 1)}


def obeying(
    decision: Decision,
    labels: Sequence[str],
    scores: np.ndarray | None = None,
    asked: Sequence[str] | None = None,
) -> np.ndarray:
    """Scores [labels], moved no further than into the band of the decision's action.

    The labels that it stands on and the overall one are raised to the band, and none passes it.
    Without levels, a policy leaves alone the scores of a text that no other rule of it is about.

    Args:
        scores: the decision's, if the client is to get them on another scale.
        asked: the labels that the client reads. One of them is raised in any case.
    """
    scores = np.asarray(decision.scores if scores is None else scores, float)
    if decision.rule == "threshold":
        return scores
    raised = decision.grounds | overall(labels)
    read = np.isin(labels, labels if asked is None else asked)
    if not (raised & read).any():
        raised[np.where(read, scores, -1).argmax()] = True
    low, high = _BANDS[decision.action]
    return np.clip(scores, np.where(raised, low, 0), high)
