"""What the CNN and the BiLSTM share: embed, encode, take the maximum over time, and classify."""

from typing import Any

import keras
from keras import layers, ops

from mgel_tf.errors import InputError


class TokenNetwork(keras.Model):
    """Token ids [batch, steps], or [batch, steps, bytes], to float32 logits [batch, labels].

    Id 0 is padding, which must come last and never changes a logit. A step with several ids is
    the sum of their embeddings. That equals its multi-hot row times the table, without the row.

    Args:
        id_count: how many ids there are, padding included.
        labels: how many logits.
        dimensions: the width of an embedding.
        dropout: the rate on the pooled vector.
        input_dropout: the rate on the embeddings' numbers.
        token_dropout: the rate at which whole tokens are blanked.
    """

    def __init__(
        self,
        id_count: int,
        labels: int = 1,
        *,
        dimensions: int = 100,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        token_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        policy = self.dtype_policy
        self.embedding = layers.Embedding(id_count, dimensions, dtype=policy, name="embedding")
        self.token_dropout = layers.Dropout(token_dropout, (None, None, 1), dtype=policy)
        self.input_dropout = layers.Dropout(input_dropout, dtype=policy)
        self.dropout = layers.Dropout(dropout, dtype=policy)
        self.head = layers.Dense(labels, dtype="float32", name="head")

    def build(self, shape: tuple[int | None, ...]) -> None:
        self.embedding.build(shape)
        self.head.build((None, self._build_encoder((None, None, self.embedding.output_dim))))

    def call(self, token_ids: Any, training: bool = False) -> Any:
        if keras.backend.is_float_dtype(token_ids.dtype):
            raise InputError("this network takes integer ids; give the featurizer as_ids=True")
        ids = token_ids if len(token_ids.shape) == 3 else ops.expand_dims(token_ids, -1)
        present = ops.not_equal(ids, 0)
        vectors = ops.sum(_zeroed(self.embedding(ids), present), axis=2)
        vectors = self.token_dropout(vectors, training=training)
        vectors = self.input_dropout(vectors, training=training)
        pooled = self._pooled(vectors, present[:, :, 0])
        return self.head(self.dropout(pooled, training=training))

    def get_config(self) -> dict[str, Any]:
        rates = ("dropout", "input_dropout", "token_dropout")
        return {
            "name": self.name,
            "dtype": self.dtype_policy.name,
            "id_count": self.embedding.input_dim,
            "labels": self.head.units,
            "dimensions": self.embedding.output_dim,
            **{name: getattr(self, name).rate for name in rates},
        }

    def _build_encoder(self, shape: tuple[int | None, ...]) -> int:
        """Returns the width of the pooled vector."""
        raise NotImplementedError

    def _pooled(self, vectors: Any, padding_mask: Any) -> Any:
        """[batch, steps, dimensions], with zeros for padding, to [batch, width]."""
        raise NotImplementedError


def _zeroed(vectors: Any, kept: Any) -> Any:
    return vectors * ops.cast(ops.expand_dims(kept, -1), vectors.dtype)


def max_over_time(states: Any, padding_mask: Any, floor: float) -> Any:
    """[batch, steps, width] to [batch, width]. Padding counts as `floor`, the least a state is."""
    return ops.max(_zeroed(states - floor, padding_mask), axis=1) + floor
