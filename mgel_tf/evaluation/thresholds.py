"""Chooses a threshold on held-out rows."""

import numpy as np

from mgel_tf.evaluation.metrics import Ranking


def best_for_macro_f1(targets: np.ndarray, scores: np.ndarray) -> float | None:
    """Halfway between the two scores that it parts. None if the rows cannot tell."""
    ranking = Ranking(targets[targets >= 0], scores[targets >= 0])
    alarms, hits = ranking.flags()
    if not (alarms[-1] and hits[-1]) or len(ranking.levels) < 2:
        return None
    passes, errors = alarms[-1] - alarms, alarms + hits[-1] - hits
    merits = hits / (2 * hits + errors) + passes / (2 * passes + errors)
    best = int(np.argmax(merits[1:-1]))
    above, below = ranking.levels[best : best + 2]
    middle = np.float32((above + below) / 2)
    return float(middle if middle > below else above)
