"""Hashed embeddings of the n-grams that end at each token.

A small encoder of bytes spends most of a short run on learning to spell. With these, each byte
arrives knowing the letters before it.
"""

import math
from typing import Any

from keras import layers, ops

SIZES = (2, 3, 4, 5)
_MULTIPLIER = 1021  # times a million buckets, it stays within int32


def table_shape(buckets: int, width: int) -> tuple[int, int]:
    """The sizes share a table, and each fills its own part of the width."""
    return buckets, math.ceil(width / len(SIZES))


class NgramEmbedding(layers.Layer):
    """Token ids [batch, steps] to [batch, steps, width]. It starts at zero."""

    def __init__(self, buckets: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.buckets, self.width = buckets, width
        self.embeddings = self.add_weight(table_shape(buckets, width), "zeros", name="embeddings")
        self.built = True

    def call(self, token_ids: Any) -> Any:
        earlier = hashed = ops.cast(token_ids, "int32") % self.buckets
        vectors = []
        for size in SIZES:
            earlier = ops.pad(earlier, [[0, 0], [1, 0]])[:, :-1]
            hashed = (hashed * _MULTIPLIER + earlier + size) % self.buckets
            vectors.append(hashed)
        found = ops.take(self.embeddings, ops.stack(vectors, axis=-1), axis=0)
        whole = len(SIZES) * self.embeddings.shape[1]
        return ops.reshape(found, [*ops.shape(token_ids), whole])[..., : self.width]
