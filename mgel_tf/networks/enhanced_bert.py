"""BERT, with MGEL's word-level position embedding."""

from collections.abc import Mapping
from typing import Any

import keras
from keras import layers, ops

_SIZES = ("id_count", "num_layers", "heads", "hidden", "intermediate", "max_length")
EPSILON, STDDEV = 1e-12, 0.02


def initializer() -> keras.Initializer:
    return keras.initializers.TruncatedNormal(stddev=STDDEV)


def gelu(x: Any) -> Any:
    """The tanh form, as keras-hub's BERT has it, in fewer passes over `x`."""
    return x * ops.sigmoid(x * (1.5957691216 + 0.0713548163 * ops.square(x)))


@keras.saving.register_keras_serializable("mgel_tf")
class EnhancedBert(keras.Model):
    """{`token_ids`, `word_ids`}, each [batch, steps], to {`sequence_output`, `pooled_output`}.

    Token id 0 is padding. `word_ids` gives the position of each token's word. Its embedding is
    added to the token's own position's, and starts at zero, so a stock BERT's weights give that
    BERT's outputs. With `word_positions=False` it is a plain BERT. There are no segments, since
    there is no next-sentence task.
    """

    def __init__(
        self,
        id_count: int,
        *,
        num_layers: int = 2,
        heads: int = 2,
        hidden: int = 128,
        intermediate: int = 512,
        max_length: int = 128,
        word_positions: bool = True,
        dropout: float = 0.1,
        **kwargs: Any,
    ) -> None:
        import keras_hub  # it takes seconds, which the other networks need not pay

        from mgel_tf.networks.blocks import Block

        super().__init__(**kwargs)
        self.id_count, self.num_layers, self.heads = id_count, num_layers, heads
        self.hidden, self.intermediate, self.max_length = hidden, intermediate, max_length
        shared = {"dtype": self.dtype_policy}
        # Saved models list the weights in this order.
        self.tokens = layers.Embedding(id_count, hidden, initializer(), **shared)
        self.positions = keras_hub.layers.PositionEmbedding(max_length, initializer(), **shared)
        self.norm = layers.LayerNormalization(epsilon=EPSILON, **shared)
        self.dropout = layers.Dropout(dropout, **shared)
        self.blocks = [
            Block(intermediate, heads, dropout, gelu, EPSILON, initializer(), **shared)
            for _ in range(num_layers)
        ]
        self.pooler = layers.Dense(hidden, "tanh", kernel_initializer=initializer(), **shared)
        self.words = (
            layers.Embedding(max_length, hidden, "zeros", **shared) if word_positions else None
        )

    def build(self, shapes: Any = None) -> None:
        for layer in filter(None, (self.tokens, self.words)):
            layer.build((None, None))
        for layer in (self.positions, self.norm, *self.blocks, self.pooler):
            layer.build((None, None, self.hidden))

    def _tune_only(self, top: int) -> None:
        """Freezes the embeddings, and the layers below the `top` last ones."""
        below = self.tokens, self.positions, self.words, self.norm, *self.blocks[:-top]
        for layer in filter(None, below):
            layer.trainable = False

    def call(self, inputs: Mapping[str, Any], training: bool = False) -> dict[str, Any]:
        from mgel_tf.networks.blocks import Rows

        rows = Rows(ops.not_equal(inputs["token_ids"], 0), self.heads)
        x = self.tokens(inputs["token_ids"])
        x += self.positions(x)
        if self.words is not None:
            x += self.words(inputs["word_ids"])
        x = self.dropout(self.norm(rows.pack(x)), training=training)
        for block in self.blocks:
            x = block(x, rows=rows, training=training)
        x = rows.unpack(x)
        return {"sequence_output": x, "pooled_output": self.pooler(x[:, 0])}

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "dtype": self.dtype_policy.name,
            **{name: getattr(self, name) for name in _SIZES},
            "word_positions": self.words is not None,
            "dropout": self.dropout.rate,
        }
