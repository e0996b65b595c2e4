"""The one sample that the tools draw, so that a figure is of the same rows each time."""

import numpy as np


def sample(count: int, most: int | None) -> np.ndarray:
    """The positions of at most `most` of `count` rows, shuffled."""
    return np.random.RandomState(0).permutation(count)[:most]
