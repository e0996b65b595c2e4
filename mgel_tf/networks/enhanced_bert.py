"""BERT, with MGEL's word-level position embedding."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
from keras import layers, ops

from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.networks.blocks import ACTIVATIONS, Block, Rows, initializer
from mgel_tf.networks.ngram_embedding import NgramEmbedding

_ARGUMENTS = (
    *("id_count", "num_layers", "heads", "hidden", "intermediate", "max_length"),
    *("activation", "pooler_activation", "masked_activation", "epsilon", "padding_id"),
)


@keras.saving.register_keras_serializable("mgel_tf")
class EnhancedBert(keras.Model):
    """{`token_ids`, `word_ids`}, each [batch, steps], to {`sequence_output`, `pooled_output`}.

    `word_ids` gives the position of each token's word. Its embedding is added to the token's own
    position's, and starts at zero, so a pretrained BERT's weights give that BERT's outputs. With
    `word_positions=False` it is a plain BERT, and the body of DistilBERT, RoBERTa and XLM-R too.
    There are no segments, since there is no next-sentence task.

    Args:
        ngram_buckets: if not 0, hashed embeddings of the n-grams that end at a token are added.
        activation: `gelu`, its approximation `gelu_tanh`, `relu` or `silu`.
        masked_activation: that of a masked-token head on it, if it is another.
        epsilon: of layer normalization.
        padding_id: the token id that fills a row after its text.
        initialize: False leaves the weights at zero, which is quicker if they are then set.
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
        ngram_buckets: int = 0,
        dropout: float = 0.1,
        activation: str = "gelu_tanh",
        pooler_activation: str = "tanh",
        masked_activation: str = "",
        epsilon: float = 1e-12,
        padding_id: int = 0,
        initialize: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if activation not in ACTIVATIONS:
            raise InputError(
                f"the activation {quoted(activation)} is not one of {listed(ACTIVATIONS)}"
            )
        self.id_count, self.num_layers, self.heads = id_count, num_layers, heads
        self.hidden, self.intermediate, self.max_length = hidden, intermediate, max_length
        self.activation, self.pooler_activation = activation, pooler_activation
        self.masked_activation = masked_activation or activation
        self.epsilon, self.padding_id = epsilon, padding_id
        shared: dict[str, Any] = {"dtype": self.dtype_policy}
        block = {"activation": activation, "epsilon": epsilon, "dropout": dropout, **shared}
        # Users' checkpoints hold the weights in this order.
        self.tokens = layers.Embedding(
            id_count, hidden, initializer(initialize), **shared, name="tokens"
        )
        self.positions = PositionEmbedding(
            max_length, hidden, initialize, **shared, name="positions"
        )
        self.norm = layers.LayerNormalization(epsilon=epsilon, **shared, name="norm")
        self.dropout = layers.Dropout(dropout, **shared)
        self.blocks = [
            Block(hidden, heads, intermediate, random=initialize, **block, name=f"block_{number}")
            for number in range(num_layers)
        ]
        self.pooler = layers.Dense(
            hidden,
            pooler_activation,
            kernel_initializer=initializer(initialize),
            **shared,
            name="pooler",
        )
        self.words = None
        if word_positions:
            self.words = layers.Embedding(max_length, hidden, "zeros", **shared, name="words")
        self.ngrams = None
        if ngram_buckets:
            self.ngrams = NgramEmbedding(ngram_buckets, hidden, **shared, name="ngrams")
        self.frozen_layers: int | None = None
        self.recall: Callable[[Mapping[str, Any]], Any] | None = None  # gives `frozen_states`

    def build(self, shapes: Any = None) -> None:
        for layer in filter(None, (self.tokens, self.words)):
            layer.build((None, None))
        for layer in (self.norm, self.pooler):
            layer.build((None, self.hidden))

    def freeze_below(self, top: int) -> None:
        """Freezes the embeddings, and the layers below the `top` last ones. They get no dropout."""
        self.frozen_layers = max(0, self.num_layers - top)
        below = self.tokens, self.positions, self.words, self.ngrams, self.norm
        for layer in filter(None, (*below, *self.blocks[:-top])):
            layer.trainable = False

    def padding_mask(self, inputs: Mapping[str, Any]) -> Any:
        """True at tokens, [batch, steps]."""
        return ops.not_equal(inputs["token_ids"], self.padding_id)

    def call(
        self, inputs: Mapping[str, Any], training: bool = False, pooled_only: bool = False
    ) -> dict[str, Any]:
        """With `pooled_only`, the last layer computes the first token alone."""
        rows = Rows(self.padding_mask(inputs), self.heads)
        x = rows.pack(self.recall(inputs)) if self.recall else self._lower(inputs, rows, training)
        for block in self.blocks[self.frozen_layers :]:
            first_only = pooled_only and block is self.blocks[-1]
            x = block(x, rows=rows, first_only=first_only, training=training)
        if pooled_only:
            return {"pooled_output": self.pooler(x)}
        return {"sequence_output": rows.unpack(x), "pooled_output": self.pooler(rows.first(x))}

    def frozen_states(self, inputs: Mapping[str, Any]) -> Any:
        """What the frozen layers hand on, [batch, steps, hidden]."""
        rows = Rows(self.padding_mask(inputs), self.heads)
        return rows.unpack(self._lower(inputs, rows, False))

    def _lower(self, inputs: Mapping[str, Any], rows: Rows, training: bool) -> Any:
        """The embeddings, and any frozen layers."""
        x = self.positions(self.tokens(inputs["token_ids"]))
        if self.words is not None:
            x += self.words(inputs["word_ids"])
        if self.ngrams is not None:
            x += self.ngrams(inputs["token_ids"])
        x = self.norm(rows.pack(x))
        if self.frozen_layers is None:
            return self.dropout(x, training=training)
        for block in self.blocks[: self.frozen_layers]:
            x = block(x, rows=rows, training=False)
        return x

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "dtype": self.dtype_policy.name,
            **{name: getattr(self, name) for name in _ARGUMENTS},
            "word_positions": self.words is not None,
            "ngram_buckets": self.ngrams.buckets if self.ngrams else 0,
            "dropout": self.dropout.rate,
        }


class PositionEmbedding(layers.Layer):
    """Adds each step's vector to [batch, steps, width]."""

    def __init__(self, max_length: int, width: int, random: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.embeddings = self.add_weight(
            (max_length, width), initializer(random), name="embeddings"
        )
        self.built = True

    def call(self, x: Any) -> Any:
        return x + ops.convert_to_tensor(self.embeddings)[: ops.shape(x)[1]]
