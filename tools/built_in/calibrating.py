"""Makes scores chances at the natural rate of abuse, and chooses the thresholds."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from mgel_tf.evaluation import scales, thresholds
from mgel_tf.saving.artifact import Artifact
from tools.built_in.held_out import HeldOut
from tools.built_in.label_maps import LABELS, MENTIONS
from tools.calibration import natural_weights

_HATE = LABELS.index("identity_attack")
_OTHERS_WEIGHT = 0.25  # of a row from outside Jigsaw, whose few attacks are nearly all slurs
_MENTIONS_FLAGGED = 0.005  # by any one label
_LEAST_THRESHOLD = 0.3  # abuse is commoner in these rows than in life, which would set it too low
_LAST_LAYER = {
    "nblr": ("weights", "biases"),
    "cnn": ("weights_1", "weights_2"),
    "bert": ("head_0", "head_1"),
}


def calibrated(member: Artifact, windows: np.ndarray, held: HeldOut) -> tuple[Artifact, np.ndarray]:
    """Platt's method, folded into the last layer. Also returns the windows' new scores."""
    odds = scales.log_odds(held.by_row(windows))
    lines = np.array([_line(odds[:, label], label, held) for label in range(len(LABELS))])
    (slopes, intercepts), (kernel, bias) = lines.T, _LAST_LAYER[member.config.kind]
    old = member.arrays
    new = {kernel: old[kernel] * slopes, bias: old[bias] * slopes + intercepts}
    arrays = {**old, **{name: array.astype(old[name].dtype) for name, array in new.items()}}
    return replace(member, arrays=arrays), scales.rescaled(windows, (slopes, intercepts))


def finished(model: Artifact, scores: np.ndarray, held: HeldOut) -> Artifact:
    """With its thresholds, and Perspective's scale. `scores` is [rows, labels]."""
    chosen = tuple(_threshold(own, label, held) for label, own in enumerate(scores.T))
    half_toxic = scales.half_toxic(LABELS, held.targets[held.jigsaw], scores[held.jigsaw])
    return replace(model, thresholds=chosen, scales=half_toxic)


def _line(odds: np.ndarray, label: int, held: HeldOut) -> tuple[float, float]:
    targets = held.targets[:, label]
    weights = np.where(targets >= 0, _OTHERS_WEIGHT * (label == _HATE), 0.0)
    weights[held.jigsaw] = natural_weights(held.targets[held.jigsaw], label)
    fit = LogisticRegression(C=100).fit(odds[:, None], targets == 1, weights)
    return fit.coef_.item(), fit.intercept_.item()


def _threshold(scores: np.ndarray, label: int, held: HeldOut) -> float:
    """The best for macro F1, unless that flags harmless mentions of an identity."""
    rows = slice(None) if label == _HATE else held.jigsaw
    best = thresholds.best_for_macro_f1(held.targets[rows, label], scores[rows])
    assert best
    least = np.quantile(scores[held.corpus == MENTIONS], 1 - _MENTIONS_FLAGGED)
    return round(float(max(best, least, _LEAST_THRESHOLD)), 3)
