"""Moves NBLR's weights toward new rows. A prior at the old weights lets a few rows move it little.

scikit-learn's solver has no such prior, so this one is SciPy's.
"""

import numpy as np
from scipy import optimize, sparse, special

from mgel_tf.models.nblr.config import NblrSettings

_MIX_DEVIATION = 0.2  # of how much of each old label's log odds the new label takes on
_BIAS_DEVIATION = 1.0
# Those two move every text's score. A few corrections, or many of one class, are a model's errors
# and no sample of the posts. So both shrink while the rarer class has fewer rows than this.
_FAIR_SAMPLE = 40


def adapt(
    features: sparse.csr_array,
    targets: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    settings: NblrSettings,
) -> tuple[np.ndarray, np.ndarray]:
    """New weights [features, labels] and biases. A label with no known row keeps its own."""
    weights = weights.astype(np.float32)
    odds, used = features @ weights + biases, np.unique(features.indices)
    deviations = np.r_[
        _BIAS_DEVIATION, [_MIX_DEVIATION] * len(biases), np.full(len(used), settings.c**0.5)
    ]
    terms = sparse.hstack([np.ones((len(odds), 1)), odds, features[:, used]], "csr")
    new_weights, new_biases = weights.copy(), biases.copy()
    for label, truth in enumerate(targets.T):
        if (known := np.flatnonzero(truth >= 0)).size:
            rarer, allowed = min((truth == 0).sum(), (truth == 1).sum()), deviations.copy()
            allowed[: 1 + len(biases)] *= min(rarer / _FAIR_SAMPLE, 1)
            scaled = sparse.csr_array(terms[known].multiply(allowed))
            steps = _solve(scaled, odds[known, label], truth[known], settings.max_iterations)
            (shift,), mix, own = np.split(steps * allowed, [1, 1 + len(biases)])
            new_weights[:, label] += weights @ mix
            new_weights[used, label] += own
            new_biases[label] += shift + biases @ mix
    return new_weights.astype(np.float16), new_biases


def _solve(
    terms: sparse.csr_array, offsets: np.ndarray, truth: np.ndarray, iterations: int
) -> np.ndarray:
    """Logistic regression on top of `offsets`, under a standard normal prior."""

    def cost(steps: np.ndarray) -> tuple[float, np.ndarray]:
        odds = offsets + terms @ steps
        loss = (np.logaddexp(0, odds) - truth * odds).sum() + (steps * steps).sum() / 2
        return loss, (special.expit(odds) - truth) @ terms + steps

    start, options = np.zeros(terms.shape[1]), {"maxiter": iterations}
    return optimize.minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x
