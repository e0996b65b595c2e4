"""MGEL's Algorithm 1: logistic regression on n-grams scaled by their Naive Bayes ratio."""

import dataclasses
import logging
import warnings
from typing import Any

import numpy as np
from scipy import optimize, sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from mgel_tf.data.examples import both_sides
from mgel_tf.data.splits import Split
from mgel_tf.errors import InputError
from mgel_tf.featurizers import NGrams
from mgel_tf.models.nblr import fine_tuning
from mgel_tf.models.nblr.config import NblrConfig, NblrSettings
from mgel_tf.models.nblr.model import feature_matrix
from mgel_tf.progress import progress
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run

log = logging.getLogger(__name__)


def fit(untrained: Artifact, split: Split, run: Run) -> Artifact:
    config, train = untrained.config, split.train
    assert isinstance(config, NblrConfig)
    if run.strategy not in ("auto", "cpu"):
        log.warning("NBLR trains on the CPU, whatever --strategy says")
    else:
        log.info("Training on the CPU, as NBLR always does")
    ngrams = NGrams(**dataclasses.asdict(config.ngrams))
    ngrams.adapt(train.texts)
    if not ngrams.features:
        raise InputError("no n-gram occurs in enough texts; lower 'ngrams.min_texts'")
    features = feature_matrix(ngrams, train.texts)
    columns = list(zip(train.targets.T, train.cell_weights.T, strict=True))
    if config.classes:
        fits = solve_classes(features, train.targets, config.nblr, train.cell_weights)
    else:
        shown = progress("Fitting", columns, unit="labels")
        fits = [solve(features, t, config.nblr, w) for t, w in shown]
    weights, biases = zip(*fits, strict=True)
    # Half precision halves the file, and keeps three digits of each weight.
    kernel = np.stack(weights, axis=1).astype(np.float16)
    layer: dict[str, np.ndarray] = {"weights": kernel, "biases": np.array(biases, np.float32)}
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
    ratio = _ratio(features, targets, settings, weights)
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
    _warn_if_stopped(regression.n_iter_[0], settings)
    return regression.coef_[0] * ratio, regression.intercept_[0]


def solve_classes(
    features: sparse.csr_array, targets: np.ndarray, settings: NblrSettings, weights: np.ndarray
) -> list[tuple[np.ndarray, float]]:
    """Each class's coefficients and bias, under one softmax.

    Each class scales the features by its own ratio against the rest, which scikit-learn's
    multinomial regression cannot. So this one is SciPy's.
    """
    pairs = zip(targets.T, weights.T, strict=True)
    ratios = np.stack([_ratio(features, t, settings, w) for t, w in pairs], axis=1)
    masses, features = both_sides(targets, weights)[1], features.astype(np.float64)
    total = float(masses.sum())  # the solver's tolerance is for a mean

    def layer(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return flat[: ratios.size].reshape(ratios.shape), flat[ratios.size :]

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        kernel, bias = layer(flat)
        logs = special.log_softmax(features @ (kernel * ratios) + bias, axis=1)
        errors = np.exp(logs) * masses.sum(axis=1, keepdims=True) - masses
        slopes = (features.T @ errors) * ratios + kernel / settings.c
        loss = (kernel**2).sum() / (2 * settings.c) - (masses * logs).sum()
        return loss / total, np.append(slopes, errors.sum(axis=0)) / total

    start, options = np.zeros(ratios.size + targets.shape[1]), {"maxiter": settings.max_iterations}
    with threadpool_limits(1):
        found = optimize.minimize(cost, start, jac=True, method="L-BFGS-B", options=options)
    _warn_if_stopped(found.nit, settings)
    kernel, bias = layer(found.x)
    return list(zip((kernel * ratios).T, bias, strict=True))


def _ratio(
    features: sparse.csr_array, targets: np.ndarray, settings: NblrSettings, weights: Any
) -> np.ndarray:
    ratio = naive_bayes_ratio(features, targets, settings.smoothing, weights)
    return np.sign(ratio) * np.abs(ratio) ** settings.ratio_power


def _warn_if_stopped(iterations: int, settings: NblrSettings) -> None:
    if iterations >= settings.max_iterations:
        log.warning("the solver stopped at 'nblr.max_iterations'; a higher one may fit better")


fine_tune = fine_tuning.fine_tune


def output_layer(artifact: Artifact) -> tuple[str, str]:
    return "weights", "biases"
