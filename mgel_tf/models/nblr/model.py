"""NBLR's scores: a linear function of a window's n-grams."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import sparse

from mgel_tf.explain.attributions import NGramAttributions
from mgel_tf.explain.explanations import Window, occlusion
from mgel_tf.featurizers import NGrams
from mgel_tf.featurizers.base import string_batches, traced
from mgel_tf.models.nblr.config import NblrConfig
from mgel_tf.models.phrase_shifts import shifts_of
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
        return self.probabilities(logits)

    def resources(self) -> list[Any]:
        return self._ngrams.tables()

    def attributions(
        self, windows: Sequence[Window], predict: Callable[[list[str]], np.ndarray]
    ) -> list[np.ndarray]:
        if self.artifact.config.classes:  # under a softmax, log odds are no sum over n-grams
            return super().attributions(windows, predict)
        found = self._exact(windows)
        if self.phrases:  # a corrected phrase's score is no sum over its n-grams
            texts = tf.constant([window.text for window in windows], tf.string)
            for row in np.flatnonzero(shifts_of(texts, self.phrases).numpy().any(axis=1)).tolist():
                found[row] = occlusion(predict, windows[row])
        return found

    @functools.cached_property
    def _exact(self) -> NGramAttributions:
        return NGramAttributions(self._ngrams, self._weights.numpy())


def ngrams_of(artifact: Artifact) -> NGrams:
    assert isinstance(artifact.config, NblrConfig)
    ngrams = NGrams(**dataclasses.asdict(artifact.config.ngrams))
    ngrams.set_state({name: artifact.arrays[name] for name in ("keys", "idf")})
    return ngrams


def feature_matrix(ngrams: NGrams, texts: Sequence[bytes]) -> sparse.csr_array:
    """[texts, features]. Buffers grow in place, where stacking batches would double the memory."""
    entries = traced(ngrams.entries)
    values, columns, sizes = bytearray(), bytearray(), [np.zeros(1, np.int64)]
    for batch in string_batches(texts, "Weighing n-grams"):
        found = [field.numpy() for field in entries(tf.constant(batch))]
        order = np.argsort(found[0], kind="stable")
        columns += found[1][order].data
        values += found[2][order].data
        sizes.append(np.bincount(found[0], minlength=len(batch)))
    starts = np.cumsum(np.concatenate(sizes))
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    parts = np.frombuffer(values, np.float32), np.frombuffer(columns, np.int32), starts
    return sparse.csr_array(parts, shape=(len(texts), ngrams.features))
