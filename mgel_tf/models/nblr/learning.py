"""MGEL's Algorithm 1: logistic regression on n-grams scaled by their Naive Bayes ratio."""

import dataclasses
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import optimize, sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from mgel_tf.data.examples import both_sides
from mgel_tf.data.splits import Split
from mgel_tf.errors import InputError
from mgel_tf.featurizers import NGrams
from mgel_tf.featurizers.base import string_batches, traced
from mgel_tf.models.nblr.config import NblrConfig, NblrSettings
from mgel_tf.models.nblr.model import ngrams_of
from mgel_tf.progress import progress
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run

log = logging.getLogger(__name__)

_MIX_DEVIATION = 0.2  # in fine-tuning: of how much of each old label's log odds a label takes on
_BIAS_DEVIATION = 1.0
# Those two move every text's score. A few corrections, or many of one class, are a model's errors
# and no sample of the posts. So both shrink while the rarer class has fewer rows than this.
_FAIR_SAMPLE = 40


def fit(untrained: Artifact, split: Split, run: Run) -> Artifact:
    config, train = untrained.config, split.train
    assert isinstance(config, NblrConfig)
    if run.strategy not in ("auto", "cpu"):
        log.warning("NBLR trains on the CPU, whatever --strategy says")
    ngrams = NGrams(**dataclasses.asdict(config.ngrams))
    ngrams.adapt(train.texts)
    if not ngrams.features:
        raise InputError("no n-gram occurs in enough texts; lower 'ngrams.min_texts'")
    features = feature_matrix(ngrams, train.texts)
    columns = list(zip(train.targets.T, train.cell_weights.T, strict=True))
    fits = [
        solve(features, t, config.nblr, w) for t, w in progress("Fitting", columns, unit="labels")
    ]
    weights, biases = zip(*fits, strict=True)
    # Half precision halves the file, and keeps three digits of each weight.
    layer = {"weights": np.stack(weights, axis=1).astype(np.float16), "biases": np.float32(biases)}
    return dataclasses.replace(untrained, arrays={**ngrams.get_state(), **layer})


def naive_bayes_ratio(
    features: sparse.csr_array, targets: np.ndarray, smoothing: float, weights: Any = 1
) -> np.ndarray:
    """The log of each feature's mean in positive rows over its mean in negative rows."""
    negative, positive = (
        (rows @ features + smoothing) / float(rows.sum()) for rows in both_sides(targets, weights)
    )
    return np.log(positive / negative)


def solve(
    features: sparse.csr_array, targets: np.ndarray, settings: NblrSettings, weights: Any = 1
) -> tuple[np.ndarray, float]:
    """One label's coefficients, with the ratio folded in, and its bias."""
    ratio = naive_bayes_ratio(features, targets, settings.smoothing, weights)
    ratio = np.sign(ratio) * np.abs(ratio) ** settings.ratio_power
    # The solver takes classes, so a row with a soft target stands once on each side.
    masses = both_sides(targets, weights)
    rows, sides = np.nonzero(masses.T)
    scaled = features[rows]
    scaled.data *= ratio[scaled.indices]
    regression = LogisticRegression(C=settings.c, max_iter=settings.max_iterations)
    # The sparse products use one thread, and BLAS's idle threads only slow them.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        regression.fit(scaled, sides, sample_weight=masses[sides, rows])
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


def fine_tune(start: Artifact, split: Split, run: Run) -> Artifact:
    """A prior at the old weights lets a few rows move them little. A label with no row stays."""
    assert isinstance(start.config, NblrConfig)
    settings, features = start.config.nblr, feature_matrix(ngrams_of(start), split.train.texts)
    weights, biases = start.arrays["weights"].astype(np.float32), start.arrays["biases"]
    odds, used = features @ weights + biases, np.unique(features.indices)
    terms = sparse.hstack([np.ones((len(odds), 1)), odds, features[:, used]], "csr")
    shared = np.r_[_BIAS_DEVIATION, [_MIX_DEVIATION] * len(biases)]
    new_weights, new_biases = weights.copy(), biases.copy()
    sides = both_sides(split.train.targets, split.train.cell_weights)
    for label, masses in enumerate(sides.transpose(2, 0, 1)):
        fairness = min(masses.sum(axis=1).min() / _FAIR_SAMPLE, 1)
        deviations = np.r_[shared * fairness, np.full(len(used), settings.c**0.5)]
        scaled = sparse.csr_array(terms.multiply(deviations))
        steps = _solve_near(scaled, odds[:, label], masses, settings.max_iterations)
        (shift,), mix, own = np.split(steps * deviations, [1, len(shared)])
        new_weights[:, label] += weights @ mix
        new_weights[used, label] += own
        new_biases[label] += shift + biases @ mix
    layer = {"weights": new_weights.astype(np.float16), "biases": new_biases}
    return dataclasses.replace(start, arrays={**start.arrays, **layer})


def _solve_near(
    terms: sparse.csr_array, offsets: np.ndarray, masses: np.ndarray, iterations: int
) -> np.ndarray:
    """Logistic regression on top of `offsets`, which scikit-learn lacks, under a normal prior."""
    total, positive = masses.sum(axis=0), masses[1]

    def cost(steps: np.ndarray) -> tuple[float, np.ndarray]:
        odds = offsets + terms @ steps
        loss = (total * np.logaddexp(0, odds) - positive * odds).sum() + (steps * steps).sum() / 2
        return loss, (total * special.expit(odds) - positive) @ terms + steps

    start, options = np.zeros(terms.shape[1]), {"maxiter": iterations}
    return optimize.minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x


def output_layer(artifact: Artifact) -> tuple[str, str]:
    return "weights", "biases"
