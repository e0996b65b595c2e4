"""MGEL, Equation 1: a weighted sum of its members' probabilities.

Each member's score for a text is its highest window's, and those are then mixed.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.windows import cut_windows
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.models.scorer import Scorer
from mgel_tf.saving.artifact import Artifact

WEIGHTS = "shares"  # the stored name of the ensemble weights, [members, labels]
GATED = "gated"  # bool [labels], if some were added that a cascade's first member answers alone


class Mgel(Scorer):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        assert isinstance(artifact.config, MgelConfig)
        self._ensemble = artifact.config.ensemble
        self._members = {name: Classifier(member) for name, member in artifact.members.items()}
        self._weights = artifact.arrays[WEIGHTS].reshape(len(self._members), len(self.labels))

    def outputs(self, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        """Also "member_scores", [texts, members, labels]."""
        if self._ensemble.first:
            member_scores = tf.math.segment_max(*self.cascade(texts))
        else:  # each member cuts its own windows
            texts = self.preprocessor(texts)
            member_scores = tf.stack([self._ask(name, texts) for name in self._members], axis=1)
        member_scores = tf.ensure_shape(member_scores, [None, *self._weights.shape])
        scores = tf.minimum(tf.reduce_sum(member_scores * self._weights, axis=1), 1)
        return {"scores": scores, "member_scores": member_scores}

    def cascade(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Scores [windows, members, labels], and the text that each window is from.

        Where the first member finds a window clear, its scores stand for the others' too.
        """
        cut = self.artifact.config.windows
        windows, rows = cut_windows(self.preprocessor(texts), cut)
        first = self._ask(self._ensemble.first, windows)
        gated = first * np.float32(self.artifact.arrays.get(GATED, 1))
        unclear = tf.where(tf.reduce_max(gated, axis=1) >= self._ensemble.clear_below)
        asked = tf.gather_nd(windows, unclear)

        def scores_of(name: str) -> tf.Tensor:
            if name == self._ensemble.first:
                return first
            return tf.tensor_scatter_nd_update(first, unclear, self._ask(name, asked))

        return tf.stack(list(map(scores_of, self._members)), axis=1), rows

    def resources(self) -> list[Any]:
        return [resource for member in self._members.values() for resource in member.resources()]

    def _ask(self, name: str, texts: tf.Tensor) -> tf.Tensor:
        member = self._members[name]
        columns = [member.labels.index(label) for label in self.labels]
        return tf.gather(member.scorer.outputs(texts)["scores"], columns, axis=1)
