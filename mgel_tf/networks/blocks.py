"""BERT's Transformer block, run on a batch's tokens without their padding.

It has the weights of keras-hub's `TransformerEncoder`, and gives its outputs. That layer computes
the padding too, and importing keras-hub would add seconds to a model's first score.
"""

import math
from typing import Any

import keras
from keras import layers, ops

STDDEV = 0.02
ACTIVATIONS = ("gelu", "gelu_tanh", "relu", "silu")
_ROUNDING = 8  # a CPU compiles its matrix product anew for each number of rows
_HIDDEN = -1e4  # no attention is left, and float16 can hold it


def initializer(random: bool = True) -> keras.Initializer:
    """Weights that are about to be overwritten need not be drawn."""
    return (
        keras.initializers.TruncatedNormal(stddev=STDDEV) if random else keras.initializers.Zeros()
    )


def activate(x: Any, activation: str, training: bool) -> Any:
    """oneDNN fuses Keras's forms of GELU into the product before, unless a gradient is kept.

    So training has the same functions in fewer passes over `x`.
    """
    if activation == "gelu_tanh" and training:
        return x * ops.sigmoid(x * (1.5957691216 + 0.0713548163 * ops.square(x)))
    if activation == "gelu" and training:
        return x * (0.5 + 0.5 * ops.erf(x * 0.5**0.5))
    if activation in ("gelu", "gelu_tanh"):
        return ops.gelu(x, approximate=activation == "gelu_tanh")
    return keras.activations.get(activation)(x)


class Rows:
    """Turns [batch, steps, width] into [tokens, width], and back.

    Where the batch's shape is fixed, as XLA needs, the padding stays among the rows.
    """

    def __init__(self, padding_mask: Any, heads: int) -> None:
        self.padding_mask, self.heads = padding_mask, heads
        self.attention_bias = _HIDDEN * (1 - ops.cast(padding_mask, "float32"))[:, None, None, :]
        self._packed = None in tuple(padding_mask.shape)
        if self._packed:
            present = ops.cast(ops.reshape(padding_mask, [-1]), "int32")
            places = ops.nonzero(present)[0]
            self._places = ops.pad(places, [[0, -ops.shape(places)[0] % _ROUNDING]])
            self._rows = ops.maximum(ops.cumsum(present) - 1, 0)
            # One lookup both pads and transposes.
            (batch, steps), each = ops.shape(padding_mask), ops.arange(heads)
            self._splitting = ops.reshape(self._rows, [batch, 1, steps]) * heads + each[:, None]
            texts, step = self._places[:, None] // steps, self._places[:, None] % steps
            self._merging = (texts * heads + each) * steps + step

    def pack(self, x: Any) -> Any:
        x = ops.reshape(x, [-1, x.shape[-1]])
        return ops.take(x, self._places, axis=0) if self._packed else x

    def unpack(self, x: Any) -> Any:
        """What stands at a padded step means nothing."""
        shape = [*ops.shape(self.padding_mask), x.shape[-1]]
        return ops.reshape(ops.take(x, self._rows, axis=0) if self._packed else x, shape)

    def first(self, x: Any) -> Any:
        """[tokens, width] to each text's first token, [batch, width]."""
        if not self._packed:
            return self.unpack(x)[:, 0]
        return ops.take(x, ops.reshape(self._rows, ops.shape(self.padding_mask))[:, 0], axis=0)

    def split_heads(self, x: Any) -> Any:
        """[tokens, width] to [batch, heads, steps, size]."""
        size = x.shape[-1] // self.heads
        if self._packed:
            return ops.take(ops.reshape(x, [-1, size]), self._splitting, axis=0)
        shape = [*self.padding_mask.shape, self.heads, size]
        return ops.transpose(ops.reshape(x, shape), [0, 2, 1, 3])

    def merge_heads(self, x: Any) -> Any:
        size = x.shape[-1]
        if self._packed:
            x = ops.take(ops.reshape(x, [-1, size]), self._merging, axis=0)
        else:
            x = ops.transpose(x, [0, 2, 1, 3])
        return ops.reshape(x, [-1, self.heads * size])


class Projection(layers.Layer):
    """A dense layer over [rows, width], whose kernel has the shape [*inputs, *outputs]."""

    def __init__(
        self, inputs: tuple[int, ...], outputs: tuple[int, ...], random: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.kernel = self.add_weight((*inputs, *outputs), initializer(random), name="kernel")
        self.bias = self.add_weight(outputs, "zeros", name="bias")
        self.built = True

    def call(self, x: Any) -> Any:
        width = math.prod(self.bias.shape)
        product = ops.matmul(x, ops.reshape(self.kernel, [x.shape[-1], width]))
        return ops.add(product, ops.reshape(self.bias, [width]))


class Attention(layers.Layer):
    def __init__(self, width: int, heads: int, dropout: float, random: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        whole, split, policy = (width,), (heads, width // heads), self.dtype_policy
        self.query_dense = Projection(whole, split, random, dtype=policy, name="query")
        self.key_dense = Projection(whole, split, random, dtype=policy, name="key")
        self.value_dense = Projection(whole, split, random, dtype=policy, name="value")
        self.dropout = layers.Dropout(dropout, dtype=policy)
        self.output_dense = Projection(split, whole, random, dtype=policy, name="output")
        self.built = True

    def call(self, x: Any, rows: Rows, first_only: bool, training: bool = False) -> Any:
        width, size = x.shape[-1], x.shape[-1] // rows.heads
        query = self.query_dense(rows.first(x) if first_only else x) * size**-0.5
        query = (
            ops.reshape(query, [-1, rows.heads, 1, size]) if first_only else rows.split_heads(query)
        )
        key, value = rows.split_heads(self.key_dense(x)), rows.split_heads(self.value_dense(x))
        logits = ops.matmul(query, ops.transpose(key, [0, 1, 3, 2]))
        attention = ops.softmax(logits + ops.cast(rows.attention_bias, x.dtype))
        mixed = ops.matmul(self.dropout(attention, training=training), value)
        return self.output_dense(
            ops.reshape(mixed, [-1, width]) if first_only else rows.merge_heads(mixed)
        )


class Block(layers.Layer):
    """[tokens, width] to the same, or with `first_only` to each text's first, [batch, width]."""

    def __init__(
        self,
        width: int,
        heads: int,
        intermediate: int,
        *,
        activation: str,
        epsilon: float,
        dropout: float,
        random: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.activation, policy = activation, self.dtype_policy

        def norm(name: str) -> layers.Layer:
            layer = layers.LayerNormalization(epsilon=epsilon, dtype=policy, name=name)
            layer.build((None, width))
            return layer

        def dense(inputs: int, outputs: int, name: str) -> Projection:
            return Projection((inputs,), (outputs,), random, dtype=policy, name=name)

        # Users' checkpoints hold the weights in this order, and `.keras` files by these attributes.
        self._self_attention_layer = Attention(
            width, heads, dropout, random, dtype=policy, name="attention"
        )
        self._self_attention_layer_norm = norm("attention_norm")
        self._attention_dropout = layers.Dropout(dropout, dtype=policy)
        self._feedforward_layer_norm = norm("output_norm")
        self._feedforward_intermediate_dense = dense(width, intermediate, "intermediate")
        self._feedforward_output_dense = dense(intermediate, width, "output")
        self._output_dropout = layers.Dropout(dropout, dtype=policy)
        self.built = True

    def call(self, x: Any, rows: Rows, first_only: bool = False, training: bool = False) -> Any:
        attended = self._self_attention_layer(
            x, rows=rows, first_only=first_only, training=training
        )
        x = rows.first(x) if first_only else x
        x = self._self_attention_layer_norm(
            x + self._attention_dropout(attended, training=training)
        )
        inner = activate(self._feedforward_intermediate_dense(x), self.activation, training)
        fed = self._output_dropout(self._feedforward_output_dense(inner), training=training)
        return self._feedforward_layer_norm(x + fed)
