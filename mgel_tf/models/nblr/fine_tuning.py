"""Moves NBLR's weights toward new rows. A prior at the old weights lets few rows move them little.

scikit-learn's solver has no such prior, so this one is SciPy's.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize, sparse, special

from mgel_tf.data.examples import Examples, both_sides
from mgel_tf.data.splits import Split
from mgel_tf.models.nblr.config import NblrConfig
from mgel_tf.models.nblr.model import feature_matrix, ngrams_of
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run

_MIX_DEVIATION = 0.2  # of how much of each old label's log odds a label takes on
_BIAS_DEVIATION = 1.0
# Those two move every text's score, so both shrink while the rarer class has fewer rows than this.
_FAIR_SAMPLE = 40
_LEAST_WITNESSES = 3


def fine_tune(start: Artifact, split: Split, run: Run) -> Artifact:
    """A label with no known row keeps its weights."""
    return _moved(start, split.train, sample=True)


def nudged(start: Artifact, corrections: Examples) -> Artifact:
    """For rows that are no sample of the posts. Only an n-gram that several of them have moves."""
    return _moved(start, corrections, sample=False)


def _moved(start: Artifact, rows: Examples, sample: bool) -> Artifact:
    config = start.config
    assert isinstance(config, NblrConfig)
    features = feature_matrix(ngrams_of(start), rows.texts)
    weights, biases = start.arrays["weights"].astype(np.float32), start.arrays["biases"]
    odds, used = features @ weights + biases, np.unique(features.indices)
    features = features[:, used]
    terms = sparse.hstack([np.ones((len(odds), 1)), odds, features], "csr")
    shared = np.r_[_BIAS_DEVIATION, [_MIX_DEVIATION] * len(biases)] * sample
    new_weights, new_biases = weights.copy(), biases.copy()
    for label, masses in enumerate(both_sides(rows.targets, rows.cell_weights).transpose(2, 0, 1)):
        fairness = min(masses.sum(axis=1).min() / _FAIR_SAMPLE, 1)
        witnesses = np.bincount(features[masses.any(axis=0)].indices, minlength=len(used))
        free = witnesses >= (1 if sample else _LEAST_WITNESSES)
        deviations = np.r_[shared * fairness, free * config.nblr.c**0.5]
        scaled = sparse.csr_array(terms.multiply(deviations))
        steps = _solve(scaled, odds[:, label], masses, config.nblr.max_iterations)
        (shift,), mix, own = np.split(steps * deviations, [1, len(shared)])
        new_weights[:, label] += weights @ mix
        new_weights[used, label] += own
        new_biases[label] += shift + biases @ mix
    layer = {"weights": new_weights.astype(np.float16), "biases": new_biases}
    return replace(start, arrays={**start.arrays, **layer})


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
