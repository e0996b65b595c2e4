"""Chooses the level below which a cascade's first member settles a window alone."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.featurizers.base import string_batches, traced
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.models.mgel.model import WEIGHTS, Mgel
from mgel_tf.saving.artifact import Artifact

log = logging.getLogger(__name__)
# ROC AUC does not see thresholds, so the levels stay well below any.
LEVELS = (0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.07, 0.1)


class WindowScores(NamedTuple):
    """Every member's scores of every window, from which the scores at any level follow."""

    scores: np.ndarray  # [windows, members, labels]
    starts: np.ndarray  # each text's first window
    first: int  # the member that the cascade begins with

    @classmethod
    def of(cls, artifact: Artifact, texts: Sequence[bytes]) -> "WindowScores":
        assert isinstance(artifact.config, MgelConfig)
        scorer = Mgel(with_level(artifact, 0.0))
        cascade = traced(scorer.cascade)
        found = [cascade(tf.constant(batch)) for batch in string_batches(texts, "Scoring windows")]
        counts = np.concatenate([np.bincount(rows) for _, rows in found])
        first = list(artifact.members).index(artifact.config.ensemble.first)
        return cls(np.concatenate([own for own, _ in found]), counts.cumsum() - counts, first)

    def member_scores(self, level: float) -> np.ndarray:
        """[texts, members, labels], as the ensemble serves them at this level."""
        first = self.scores[:, [self.first]]
        clear = first.max(axis=2, keepdims=True) < level
        return np.maximum.reduceat(np.where(clear, first, self.scores), self.starts)


def tuned(artifact: Artifact, parts: Sequence[Examples], max_auc_loss: float) -> Artifact:
    """With the highest level that costs no label more ROC AUC than that, on any of the parts."""
    losses = [loss for rows in parts if rows for loss in _losses(artifact, rows)]
    if not losses:
        log.warning("the held-out rows lack a class, so 'ensemble.clear_below' stays as it is")
        return artifact
    allowed = np.max(losses, axis=0) <= max_auc_loss
    level = float(np.max(LEVELS, where=allowed, initial=0))
    log.info("The held-out rows chose the cascade's level %g", level)
    return with_level(artifact, level)


def with_level(artifact: Artifact, level: float) -> Artifact:
    config = artifact.config
    assert isinstance(config, MgelConfig)
    ensemble = replace(config.ensemble, clear_below=level)
    return replace(artifact, config=replace(config, ensemble=ensemble))


def _losses(artifact: Artifact, rows: Examples) -> np.ndarray:
    """The ROC AUC that each level loses, [labels with both classes, levels]."""
    windows = WindowScores.of(artifact, rows.texts)
    targets = rows.with_labels(artifact.labels).hard().targets

    def areas(level: float) -> list[float]:
        scores = (windows.member_scores(level) * artifact.arrays[WEIGHTS]).sum(axis=1)
        return [
            Ranking(truth[truth >= 0], own[truth >= 0]).metrics(0.5)["roc_auc"]
            for truth, own in zip(targets.T, scores.T, strict=True)
            if (truth == 0).any() and (truth == 1).any()
        ]

    return np.subtract(areas(0), [areas(level) for level in LEVELS]).T
