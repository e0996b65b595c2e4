"""Where the task ensemble's linear layer starts: at the best mix of its encoders' own heads.

From random numbers, it would spend a short joint stage on learning what those heads know.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from sklearn.linear_model import LogisticRegression

_LEAST_ROWS = 10  # of each class; with fewer, a label starts from the main task's head alone


def stacked_head(
    heads: Sequence[Sequence[np.ndarray]], logits: np.ndarray, targets: np.ndarray
) -> list[np.ndarray]:
    """A kernel and a bias over the joined vectors.

    Args:
        heads: each encoder's kernel and bias, the main task's first.
        logits: what they give on held-out rows, side by side, [rows, every task's labels].
        targets: those rows' labels for the main task, [rows, labels].
    """
    mix, offsets = np.eye(logits.shape[1], targets.shape[1]), np.zeros(targets.shape[1])
    for label, truth in enumerate(targets.T):
        if min((truth == 0).sum(), (truth == 1).sum()) >= _LEAST_ROWS:
            fitted = LogisticRegression().fit(logits[truth >= 0], truth[truth >= 0])
            mix[:, label], offsets[label] = fitted.coef_[0], fitted.intercept_[0]
    kernels, biases = zip(*heads, strict=True)
    head = block_diag(*kernels) @ mix, np.concatenate(biases) @ mix + offsets
    return [weight.astype(np.float32) for weight in head]
