"""Moves NBLR's weights toward new rows. A prior at the old weights lets few rows move them little.

scikit-learn's solver has no such prior, so this one is SciPy's.
"""

from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy import optimize, sparse, special

from mgel_tf.data.examples import both_sides
from mgel_tf.data.splits import Split
from mgel_tf.evaluation.flagging import NEVER
from mgel_tf.evaluation.scales import log_odds
from mgel_tf.featurizers.windows import cut_windows
from mgel_tf.models.nblr.config import NblrConfig
from mgel_tf.models.nblr.model import feature_matrix, ngrams_of
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run

_MIX_DEVIATION = 0.2  # of how much of each old label's log odds a label takes on
_BIAS_DEVIATION = 1.0
# Those two move every text's score. A few corrections, or many of one class, are a model's errors
# and no sample of the posts. So both shrink while the rarer class has fewer rows than this.
_FAIR_SAMPLE = 40
_ROUNDS, _MARGIN = 8, 0.2  # of insisting on a row; and how far past the threshold, in log odds


def fine_tune(start: Artifact, split: Split, run: Run) -> Artifact:
    """A label with no known row keeps its weights."""
    config, rows = start.config, split.train
    assert isinstance(config, NblrConfig)
    cut = config.windows
    windows, owners = cut_windows(tf.constant(rows.texts), cut)
    features = feature_matrix(ngrams_of(start), [*rows.texts, *windows.numpy()])
    weights, biases = start.arrays["weights"].astype(np.float32), start.arrays["biases"]
    odds, used = features @ weights + biases, np.unique(features.indices)
    terms = sparse.hstack([np.ones((len(odds), 1)), odds, features[:, used]], "csr")
    shared = np.r_[_BIAS_DEVIATION, [_MIX_DEVIATION] * len(biases)]
    new_weights, new_biases = weights.copy(), biases.copy()
    for label, masses in enumerate(both_sides(rows.targets, rows.cell_weights).transpose(2, 0, 1)):
        fairness = min(masses.sum(axis=1).min() / _FAIR_SAMPLE, 1)
        deviations = np.r_[shared * fairness, np.full(len(used), config.nblr.c**0.5)]
        scaled = sparse.csr_array(terms.multiply(deviations))
        steps = _insist(
            scaled,
            odds[:, label],
            masses,
            owners.numpy(),
            start.thresholds[label],
            config.nblr.max_iterations,
        )
        (shift,), mix, own = np.split(steps * deviations, [1, len(shared)])
        new_weights[:, label] += weights @ mix
        new_weights[used, label] += own
        new_biases[label] += shift + biases @ mix
    layer = {"weights": new_weights.astype(np.float16), "biases": new_biases}
    return replace(start, arrays={**start.arrays, **layer})


def _insist(
    terms: sparse.csr_array,
    offsets: np.ndarray,
    masses: np.ndarray,
    owners: np.ndarray,
    threshold: float,
    iterations: int,
) -> np.ndarray:
    """Solves again and again, with more weight on the highest window of each row still wrong.

    `terms` and `offsets` have the rows and then their windows, whose rows are in `owners`.
    """
    count = masses.shape[1]
    signs = np.sign(masses[1]) - np.sign(masses[0])  # 0 for a soft or an unknown target
    masses = np.pad(masses, [(0, 0), (0, len(owners))])
    for _ in range(_ROUNDS if threshold < NEVER else 1):
        steps = _solve(terms, offsets, masses, iterations)
        odds = (offsets + terms @ steps)[count:]
        highest = np.lexsort((odds, owners))[np.bincount(owners).cumsum() - 1]
        wrong = (signs != 0) & (signs * (odds[highest] - log_odds(threshold)) < _MARGIN)
        if not wrong.any():
            break
        cells = (signs[wrong] > 0).astype(int), count + highest[wrong]
        masses[cells] = 2 * masses[cells] + 1
    return steps


def _solve(
    terms: sparse.csr_array, offsets: np.ndarray, masses: np.ndarray, iterations: int
) -> np.ndarray:
    """Logistic regression on top of `offsets`, under a standard normal prior."""
    known = masses.any(axis=0)
    terms, offsets, (negative, positive) = terms[known], offsets[known], masses[:, known]

    def cost(steps: np.ndarray) -> tuple[float, np.ndarray]:
        odds = offsets + terms @ steps
        loss = negative @ np.logaddexp(0, odds) + positive @ np.logaddexp(0, -odds)
        errors = (negative + positive) * special.expit(odds) - positive
        return loss + steps @ steps / 2, errors @ terms + steps

    start, options = np.zeros(terms.shape[1]), {"maxiter": iterations}
    return optimize.minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x
