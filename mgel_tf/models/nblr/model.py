"""NBLR, MGEL's Algorithm 1: logistic regression on n-grams scaled by their Naive Bayes ratio."""

import dataclasses
import functools
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import sparse

from mgel_tf.data.examples import Examples
from mgel_tf.errors import InputError
from mgel_tf.explain.attributions import Shares
from mgel_tf.explain.explanations import Window
from mgel_tf.featurizers import NGrams
from mgel_tf.featurizers.base import string_batches, traced
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.nblr.config import NblrConfig, NblrSettings
from mgel_tf.progress import progress
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run
from mgel_tf.training.strategy import make_strategy

log = logging.getLogger(__name__)


class Nblr(Classifier):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        assert isinstance(artifact.config, NblrConfig)
        self._ngrams = NGrams(**dataclasses.asdict(artifact.config.ngrams))
        self._ngrams.set_state({name: artifact.arrays[name] for name in ("keys", "idf")})
        weights = artifact.arrays["weights"].reshape(self._ngrams.features, len(self.labels))
        self._weights = tf.constant(np.pad(weights.astype(np.float32), [(0, 1), (0, 0)]))

    @classmethod
    def _fit(
        cls, config: NblrConfig, train: Examples, validation: Examples | None, run: Run
    ) -> dict[str, np.ndarray]:
        if run.strategy not in ("auto", "cpu"):
            make_strategy(run.strategy, run.tpu)
            log.warning("NBLR trains on the CPU, whatever --strategy says")
        ngrams = NGrams(**dataclasses.asdict(config.ngrams))
        ngrams.adapt(train.texts)
        if not ngrams.features:
            raise InputError("no n-gram occurs in enough texts; lower 'ngrams.min_texts'")
        features = feature_matrix(ngrams, train.texts)
        columns = progress("Fitting", train.targets.T, unit="labels")
        weights, biases = zip(*(solve(features, c, config.nblr) for c in columns), strict=True)
        # Half precision halves the file, and keeps three digits of each weight.
        halved = np.stack(weights, axis=1).astype(np.float16)
        return {**ngrams.get_state(), "weights": halved, "biases": np.array(biases, np.float32)}

    def _adapt(self, parts: tuple[Examples, Examples], run: Run) -> dict[str, np.ndarray]:
        from mgel_tf.models.nblr.fine_tuning import adapt  # so that scoring does not wait for it

        config, arrays = self.artifact.config, self.artifact.arrays
        assert isinstance(config, NblrConfig)
        features, targets = feature_matrix(self._ngrams, parts[0].texts), parts[0].targets
        weights, biases = adapt(features, targets, arrays["weights"], arrays["biases"], config.nblr)
        return {**arrays, "weights": weights, "biases": biases}

    def _score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        logits = self._ngrams.project(windows, self._weights) + self.artifact.arrays["biases"]
        return tf.sigmoid(logits)

    @functools.cached_property
    def _shares(self) -> Shares:
        return Shares(self._ngrams, self._weights.numpy())

    def _read_weights(self, windows: Sequence[Window]) -> list[np.ndarray]:
        return self._shares(windows)

    def resources(self) -> list[Any]:
        return self._ngrams.tables()


def naive_bayes_ratio(
    features: sparse.csr_array, targets: np.ndarray, smoothing: float, counts: Any = 1
) -> np.ndarray:
    """The log of each feature's mean in positive rows over its mean in negative rows."""
    positive, negative = (
        (rows @ features + smoothing) / float(rows.sum())
        for rows in ((targets == side).astype(np.float32) * counts for side in (1, 0))
    )
    return np.log(positive / negative)


def solve(
    features: sparse.csr_array, targets: np.ndarray, settings: NblrSettings, counts: Any = 1
) -> tuple[np.ndarray, float]:
    """One label's weights, with the ratio folded in, and its bias.

    `counts` says how much each row weighs. Unknown rows weigh nothing.
    """
    # Imported here, so that scoring does not wait for them.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    ratio = naive_bayes_ratio(features, targets, settings.smoothing, counts)
    ratio = np.sign(ratio) * np.abs(ratio) ** settings.ratio_power
    values = ratio[features.indices]
    values *= features.data
    scaled = sparse.csr_array((values, features.indices, features.indptr), features.shape)
    regression = LogisticRegression(C=settings.c, max_iter=settings.max_iterations)
    # The sparse products use one thread, and BLAS's idle threads only slow them.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        regression.fit(scaled, targets == 1, sample_weight=~np.isnan(targets) * counts)
    if regression.n_iter_[0] >= settings.max_iterations:
        log.warning("the solver stopped at 'nblr.max_iterations'; a higher one may fit better")
    return regression.coef_[0] * ratio, regression.intercept_[0]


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
