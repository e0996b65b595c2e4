"""`train --init --add_labels`: more outputs for a model, whose old scores stay as they are.

Each new label is a logistic regression on what the model's last layer reads: NBLR's n-grams, or a
network's pooled vector. Cross-validation chooses its penalty, and an ensemble's weights for it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from mgel_tf.data.examples import Examples
from mgel_tf.errors import InputError, quoted
from mgel_tf.evaluation.scales import log_odds
from mgel_tf.featurizers.base import string_batches, traced
from mgel_tf.models import registry
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.models.mgel.model import GATED, WEIGHTS
from mgel_tf.models.mgel.weights import search
from mgel_tf.models.nblr.config import NblrConfig
from mgel_tf.models.nblr.model import feature_matrix, ngrams_of
from mgel_tf.models.phrase_shifts import SHIFTS
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.saving.artifact import Artifact
from mgel_tf.workflows.training import DEFAULT_THRESHOLD

_FOLDS = 3
_STRENGTHS = (3, 30, 300, 3000)  # the inverse of the penalty, for rows of about unit length
_SILENT = -15.0  # the bias of a label in a member that is not asked about it
_LINEAR = 0.01  # a scale at which the sigmoid loses nothing of a pooled vector


def require_teachable(start: Artifact, rows: Examples) -> None:
    """Refuses before any work. The rows have only the new labels."""
    for label, truth in zip(rows.labels, rows.hard().targets.T, strict=True):
        if min(yes := (truth == 1).sum(), no := (truth == 0).sum()) < _FOLDS:
            raise InputError(
                f"the new label {quoted(label)} has {yes:,} rows with it and {no:,} without;"
                f" give at least {_FOLDS} of each, and better a hundred"
            )
    _silent(start, rows.labels)


def with_labels(start: Artifact, rows: Examples) -> Artifact:
    return _taught(start, rows.take(~np.isnan(rows.targets).all(axis=1)).hard())[0]


def _taught(start: Artifact, rows: Examples) -> tuple[Artifact, np.ndarray]:
    """Also returns each row's scores by a fit that had not seen it, [rows, labels]."""
    rows = Preprocessor(start.config, start.arrays).rows(rows)
    if isinstance(start.config, MgelConfig):
        return _ensemble(start, rows, start.config.ensemble.first)
    features, columns, scale = _features(start, [*rows.texts, b""])
    kernel = np.zeros((len(start.arrays[_layer(start)[0]]), len(rows.labels)))
    fits = [_fit(features, *own) for own in zip(rows.targets.T, rows.cell_weights.T, strict=True)]
    weights, biases, held_out = (np.stack(own, axis=-1) for own in zip(*fits, strict=True))
    kernel[columns] = weights * scale
    return _widened(start, rows.labels, kernel, biases), held_out


def _ensemble(start: Artifact, rows: Examples, first: str) -> tuple[Artifact, np.ndarray]:
    """A cascade's first member answers alone, or it would have to ask the others of every text."""
    taught = {name: _taught(m, rows) for name, m in start.members.items() if first in ("", name)}
    scores = np.stack([own for _, own in taught.values()], axis=1)
    pairs = zip(scores.transpose(2, 0, 1), rows.targets.T, strict=True)
    found = np.array([search(list(taught), *pair) for pair in pairs]).T
    weights = np.zeros((len(start.members), len(rows.labels)), np.float32)
    weights[[name in taught for name in start.members]] = found
    members = {
        name: taught[name][0] if name in taught else _silent(member, rows.labels)
        for name, member in start.members.items()
    }
    return _mixed(start, rows.labels, members, weights), (scores * found).sum(axis=1)


def _features(artifact: Artifact, texts: Sequence[bytes]) -> tuple[Any, np.ndarray, float]:
    """[texts, features]; the rows of the kernel that they meet; and the factor they have had."""
    if isinstance(artifact.config, NblrConfig):
        features = feature_matrix(ngrams_of(artifact), texts)
        return features[:, (used := np.unique(features.indices))], used, 1.0
    kernel, bias = _layer(artifact)
    width = len(artifact.arrays[kernel])
    head = {kernel: np.eye(width, dtype="f4") * _LINEAR, bias: np.zeros(width, "f4")}
    probe = replace(artifact, labels=(*map(str, range(width)),), arrays={**artifact.arrays, **head})
    pooled = traced(Classifier(probe).scorer.score_windows)
    starts = [text[: artifact.config.windows.size] for text in texts]
    found = [pooled(tf.constant(batch)) for batch in string_batches(starts, "Encoding")]
    vectors = log_odds(np.concatenate(found)) / _LINEAR
    scale = 1 / max(float(np.sqrt(vectors.var(axis=0).sum())), 1e-6)
    return vectors * scale, np.arange(width), scale


def _fit(
    features: Any, truth: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One label's weights, its bias, and the held-out scores.

    The last row of `features` is an empty text. It counts as many without the label, so that a
    text with no sign of it scores low, even if half of the examples had it.
    """
    known, truth = np.flatnonzero(truth >= 0), np.append(truth, 0)
    counts = np.append(counts, counts[truth[:-1] == 0].sum() / 4)

    def fitted(rows: np.ndarray, c: float) -> LogisticRegression:
        rows = np.append(rows, len(truth) - 1)
        return LogisticRegression(C=c, max_iter=1000).fit(features[rows], truth[rows], counts[rows])

    def held_out(c: float) -> np.ndarray:
        odds = np.zeros(len(truth) - 1)
        for train, test in StratifiedKFold(_FOLDS).split(known, truth[known]):
            odds[known[test]] = fitted(known[train], c).decision_function(features[known[test]])
        return special.expit(odds)

    with threadpool_limits(1):
        scores = {c: held_out(c) for c in _STRENGTHS}
        best = min(scores, key=lambda c: log_loss(truth[known], scores[c][known]))
        fit = fitted(known, best)
    return fit.coef_[0], fit.intercept_[0], scores[best]


def _silent(start: Artifact, labels: tuple[str, ...]) -> Artifact:
    if start.members:
        members = {name: _silent(member, labels) for name, member in start.members.items()}
        return _mixed(
            start, labels, members, np.full((len(members), len(labels)), 1 / len(members))
        )
    kernel = np.zeros((len(start.arrays[_layer(start)[0]]), len(labels)))
    return _widened(start, labels, kernel, np.full(len(labels), _SILENT))


def _mixed(
    start: Artifact, labels: tuple[str, ...], members: dict[str, Artifact], weights: np.ndarray
) -> Artifact:
    gated = start.arrays.get(GATED, np.ones(len(start.labels), bool))
    start = replace(start, members=members, arrays={**start.arrays, GATED: gated})
    return _appended(start, labels, {WEIGHTS: weights, GATED: np.zeros(len(labels))})


def _widened(
    start: Artifact, labels: tuple[str, ...], kernel: np.ndarray, bias: np.ndarray
) -> Artifact:
    new = dict(zip(_layer(start), (kernel, bias), strict=True))
    if SHIFTS in start.arrays:
        new[SHIFTS] = np.zeros((len(start.arrays[SHIFTS]), len(labels)))
    return _appended(start, labels, new)


def _appended(start: Artifact, labels: tuple[str, ...], new: dict[str, np.ndarray]) -> Artifact:
    """Each of the arrays has the labels on its last axis."""
    old = start.arrays
    wider = {k: np.concatenate([old[k], a.astype(old[k].dtype)], axis=-1) for k, a in new.items()}
    thresholds = start.thresholds + (DEFAULT_THRESHOLD,) * len(labels)
    return replace(
        start, labels=start.labels + labels, thresholds=thresholds, arrays={**old, **wider}
    )


def _layer(artifact: Artifact) -> tuple[str, str]:
    return registry.learning(artifact.config).output_layer(artifact)
