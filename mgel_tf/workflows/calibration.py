"""What a fitted model takes from held-out rows: calibration, thresholds and Perspective's scale."""

import logging
from dataclasses import replace

import numpy as np
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression

from mgel_tf.config.sections import Config
from mgel_tf.data.examples import Examples, both_sides
from mgel_tf.errors import quoted
from mgel_tf.evaluation.flagging import NEVER
from mgel_tf.evaluation.scales import half_toxic, log_odds
from mgel_tf.evaluation.scored import score_all
from mgel_tf.evaluation.thresholds import best_for_macro_f1
from mgel_tf.models import registry
from mgel_tf.models.classifier import Classifier
from mgel_tf.saving.artifact import Artifact

log = logging.getLogger(__name__)
_LEAST_ROWS = 10  # of each class, for a slope and an intercept


def finished(
    artifact: Artifact, rows: Examples, stand_in: Artifact | None = None
) -> tuple[Artifact, np.ndarray]:
    """The model as it will be served, and the rows' scores.

    A model that has learned the rows needs a `stand_in`, fitted alike but without them.
    """
    if artifact.config.calibrate and not artifact.members:
        lines = _lines(stand_in or artifact, rows)
        artifact, stand_in = rescaled(artifact, lines), stand_in and rescaled(stand_in, lines)
    scores = scores_of(stand_in or artifact, rows)
    if not rows:
        return artifact, scores
    scales = half_toxic(artifact.labels, rows.hard().targets, scores)
    return replace(with_thresholds(artifact, rows, scores), scales=scales), scores


def can_learn_from(config: Config, rows: Examples) -> bool:
    """Whether `finished` could change anything, or has been asked to."""
    return len(rows) >= 2 * _LEAST_ROWS or config.threshold != "half" or config.calibrate


def scores_of(artifact: Artifact, rows: Examples) -> np.ndarray:
    """[rows, labels]"""
    if not rows:
        return np.empty((0, len(artifact.labels)), np.float32)
    return score_all(Classifier(artifact).predict, rows.texts)


def calibrated(artifact: Artifact, rows: Examples) -> Artifact:
    """Its scores become chances among rows like these. An ensemble has no last layer, and stays."""
    if artifact.members:
        return artifact
    return rescaled(artifact, _lines(artifact, rows.with_labels(artifact.labels)))


def _lines(artifact: Artifact, rows: Examples) -> np.ndarray:
    method = temperature_scaling if artifact.config.classes else platt
    return method(scores_of(artifact, rows), rows)


def temperature_scaling(scores: np.ndarray, rows: Examples) -> np.ndarray:
    """For a softmax: one slope for every class, and no intercepts, [classes, 2]."""
    masses, slope = both_sides(rows.targets, rows.cell_weights)[1], 1.0
    if (count := masses.any(axis=1).sum()) >= 2 * _LEAST_ROWS:
        # As with Platt's targets, the slope stays finite where no row is wrong.
        masses = masses + masses.mean(axis=1, keepdims=True) / count
        logits = np.log(scores.astype(float).clip(1e-30))
        slope = optimize.minimize_scalar(
            lambda own: -(masses * special.log_softmax(own * logits, axis=1)).sum(),
            bounds=(0.05, 20),
        ).x
    else:
        log.warning("the held-out rows are too few to calibrate the classes")
    return np.tile([slope, 0.0], (len(rows.labels), 1))


def platt(scores: np.ndarray, rows: Examples) -> np.ndarray:
    """Platt's method: each label's slope and intercept on the log odds, [labels, 2]."""
    columns = zip(rows.labels, log_odds(scores).T, rows.targets.T, rows.cell_weights.T, strict=True)
    return np.array([_line(*column) for column in columns])


def _line(
    label: str, odds: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    negatives, positives = both_sides(targets, weights > 0).sum(axis=1)
    if min(negatives, positives) >= _LEAST_ROWS:
        # Platt's own targets, which keep the slope finite where the classes do not overlap.
        low, high = 1 / (negatives + 2), (positives + 1) / (positives + 2)
        masses = both_sides(low + targets * (high - low), weights).ravel()
        sides = np.repeat([0, 1], len(odds))
        fit = LogisticRegression(C=100).fit(np.tile(odds, 2)[:, None], sides, masses)
        if fit.coef_.item() > 0:
            return fit.coef_.item(), fit.intercept_.item()
    log.warning(
        "the held-out rows are too few to calibrate %s, or it ranks them badly", quoted(label)
    )
    return 1.0, 0.0


def rescaled(artifact: Artifact, lines: np.ndarray) -> Artifact:
    """With the lines folded into its last layer, so that scoring costs no more."""
    kernel, bias = registry.learning(artifact.config).output_layer(artifact)
    old, (slopes, intercepts) = artifact.arrays, lines.T
    new = {kernel: old[kernel] * slopes, bias: old[bias] * slopes + intercepts}
    return replace(artifact, arrays={**old, **{n: a.astype(old[n].dtype) for n, a in new.items()}})


def with_thresholds(artifact: Artifact, rows: Examples, scores: np.ndarray) -> Artifact:
    """Chosen as its config says. A label that is off, or that the rows cannot tell about, stays."""
    if artifact.config.threshold == "half":
        return artifact
    pairs = zip(rows.hard().targets.T, scores.T, artifact.thresholds, strict=True)
    thresholds = tuple(
        old if old >= NEVER else best_for_macro_f1(truth, own, slack=1) or old
        for truth, own, old in pairs
    )
    for label, threshold in zip(artifact.labels, thresholds, strict=True):
        log.info("The held-out rows chose the threshold %.4f for %s", threshold, quoted(label))
    return replace(artifact, thresholds=thresholds)
