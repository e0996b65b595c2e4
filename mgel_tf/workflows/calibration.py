"""What a fitted model takes from held-out rows: its thresholds, and Perspective's scale."""

import logging
from dataclasses import replace

import numpy as np

from mgel_tf.config.sections import Config
from mgel_tf.data.examples import Examples
from mgel_tf.errors import quoted
from mgel_tf.evaluation.scales import half_toxic
from mgel_tf.evaluation.scored import score_all
from mgel_tf.evaluation.thresholds import best_for_macro_f1
from mgel_tf.models.classifier import Classifier
from mgel_tf.saving.artifact import Artifact

log = logging.getLogger(__name__)
_LEAST_ROWS = 20  # Perspective's scale needs ten of each class


def finished(artifact: Artifact, rows: Examples) -> tuple[Artifact, np.ndarray]:
    """The model as it will be served, and its scores of the rows."""
    scores = scores_of(artifact, rows)
    if not rows:
        return artifact, scores
    artifact = with_thresholds(artifact, rows, scores)
    scales = half_toxic(artifact.labels, rows.hard().targets, scores)
    return replace(artifact, scales=scales), scores


def can_learn_from(config: Config, rows: Examples) -> bool:
    """Whether `finished` could change anything."""
    return len(rows) >= _LEAST_ROWS or config.threshold != "half"


def scores_of(artifact: Artifact, rows: Examples) -> np.ndarray:
    """[rows, labels]"""
    if not rows:
        return np.empty((0, len(artifact.labels)), np.float32)
    return score_all(Classifier(artifact).predict, rows.texts)


def with_thresholds(artifact: Artifact, rows: Examples, scores: np.ndarray) -> Artifact:
    """Chosen as its config says. A label that the rows cannot tell about keeps its own."""
    if artifact.config.threshold == "half":
        return artifact
    pairs = zip(rows.hard().targets.T, scores.T, artifact.thresholds, strict=True)
    thresholds = tuple(best_for_macro_f1(truth, own, slack=1) or old for truth, own, old in pairs)
    for label, threshold in zip(artifact.labels, thresholds, strict=True):
        log.info("The held-out rows chose the threshold %.4f for %s", threshold, quoted(label))
    return replace(artifact, thresholds=thresholds)
