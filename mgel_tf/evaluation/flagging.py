"""When a text is flagged. Every command, route and export asks here."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

Action = Literal["allow", "review", "hide"]
ACTIONS: tuple[Action, ...] = ("allow", "review", "hide")  # of a policy, the mildest first
# A threshold of 1 turns a label off. A model's scores stop short of it, but stored ones may not.
NEVER = 1.0
HIGHEST_THRESHOLD = float(np.nextafter(np.float32(NEVER), np.float32(0)))


def cuts(thresholds: float | Sequence[float]) -> np.ndarray:
    """The least scores that flag, in the scores' own float32. A label that is off has infinity."""
    return np.where(np.less(thresholds, NEVER), thresholds, np.inf).astype(np.float32)


def reached(scores: np.ndarray, thresholds: float | Sequence[float]) -> np.ndarray:
    """Whether each score flags its label: bool [texts, labels], or [texts] for one threshold."""
    return scores >= cuts(thresholds)


def flagged(scores: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """Whether any label flags each text: bool [texts], of scores [texts, labels]."""
    return np.asarray(reached(scores, thresholds).any(axis=-1))
