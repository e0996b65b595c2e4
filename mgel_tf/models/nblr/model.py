"""NBLR's scores: a linear function of a window's n-grams."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.explain.attributions import NGramAttributions
from mgel_tf.explain.explanations import Window
from mgel_tf.featurizers import NGrams
from mgel_tf.models.nblr.config import NblrConfig
from mgel_tf.models.scorer import Scorer
from mgel_tf.saving.artifact import Artifact


class Nblr(Scorer):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        self._ngrams = ngrams_of(artifact)
        weights = artifact.arrays["weights"].reshape(self._ngrams.features, len(self.labels))
        self._weights = tf.constant(np.pad(weights.astype(np.float32), [(0, 1), (0, 0)]))

    def score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        logits = self._ngrams.project(windows, self._weights) + self.artifact.arrays["biases"]
        return tf.sigmoid(logits)

    def resources(self) -> list[Any]:
        return self._ngrams.tables()

    def attributions(
        self, windows: Sequence[Window], predict: Callable[[list[str]], np.ndarray]
    ) -> list[np.ndarray]:
        return self._exact(windows)

    @functools.cached_property
    def _exact(self) -> NGramAttributions:
        return NGramAttributions(self._ngrams, self._weights.numpy())


def ngrams_of(artifact: Artifact) -> NGrams:
    assert isinstance(artifact.config, NblrConfig)
    ngrams = NGrams(**dataclasses.asdict(artifact.config.ngrams))
    ngrams.set_state({name: artifact.arrays[name] for name in ("keys", "idf")})
    return ngrams
