"""Counts integers that arrive in batches, in memory that grows with the distinct ones only."""

import numpy as np

_LEAST_BACKLOG = 1 << 22


class Tally:
    def __init__(self) -> None:
        self._keys = np.empty(0, np.int64)
        self._counts = np.empty(0, np.int64)
        self._backlog: list[np.ndarray] = []
        self._waiting = 0

    def add(self, keys: np.ndarray) -> None:
        self._backlog.append(keys)
        self._waiting += len(keys)
        # Merging only when the backlog outgrows the tally keeps the total work near linear.
        if self._waiting >= max(_LEAST_BACKLOG, 2 * len(self._keys)):
            self._merge()

    def most_common(self, limit: int, at_least: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Keys and counts, the most frequent first, and in key order among equals."""
        self._merge()
        (frequent,) = np.nonzero(self._counts >= at_least)
        best = frequent[np.argsort(-self._counts[frequent], kind="stable")[:limit]]
        return self._keys[best], self._counts[best]

    def _merge(self) -> None:
        keys, counts = np.unique(
            np.concatenate([self._keys[:0], *self._backlog]), return_counts=True
        )
        self._backlog, self._waiting = [], 0
        places = np.searchsorted(self._keys, keys)
        known = places < len(self._keys)
        known[known] = self._keys[places[known]] == keys[known]
        self._counts[places[known]] += counts[known]
        self._keys = np.insert(self._keys, places[~known], keys[~known])
        self._counts = np.insert(self._counts, places[~known], counts[~known])
