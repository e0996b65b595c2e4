"""What the kinds that train a network share."""

import contextlib
import random
from collections.abc import Iterator, Mapping, Sequence

import numpy as np


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Keras seeds its initializers from `random`. The caller's own state is put back."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


def numbered(prefix: str, weights: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}_{number}": weight for number, weight in enumerate(weights)}


def in_order(prefix: str, arrays: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    count = sum(name.startswith(f"{prefix}_") for name in arrays)
    return [arrays[f"{prefix}_{number}"] for number in range(count)]
