"""keras-hub's Transformer block, run on a batch's tokens without their padding."""

from typing import Any

import keras_hub
from keras import ops

_ROUNDING = 8  # a CPU compiles its matrix product anew for each number of rows
_HIDDEN = -1e4  # no attention is left, and float16 can hold it


class Rows:
    """Turns [batch, steps, width] into [tokens, width], and back.

    Where the batch's shape is fixed, as XLA needs, the padding stays among the rows.
    """

    def __init__(self, padding_mask: Any, heads: int) -> None:
        self.padding_mask, self._heads = padding_mask, heads
        self._packed = None in tuple(padding_mask.shape)
        if self._packed:
            present = ops.cast(ops.reshape(padding_mask, [-1]), "int32")
            places = ops.nonzero(present)[0]
            self._places = ops.pad(places, [[0, -ops.shape(places)[0] % _ROUNDING]])
            self._rows = ops.maximum(ops.cumsum(present) - 1, 0)
            # One lookup both pads and transposes.
            (batch, steps), each = ops.shape(padding_mask), ops.arange(heads)
            self._parting = ops.reshape(self._rows, [batch, 1, steps]) * heads + each[:, None]
            texts, step = self._places[:, None] // steps, self._places[:, None] % steps
            self._joining = (texts * heads + each) * steps + step

    def pack(self, x: Any) -> Any:
        x = ops.reshape(x, [-1, x.shape[-1]])
        return ops.take(x, self._places, axis=0) if self._packed else x

    def unpack(self, x: Any) -> Any:
        """What stands at a padded step means nothing."""
        shape = [*ops.shape(self.padding_mask), x.shape[-1]]
        return ops.reshape(ops.take(x, self._rows, axis=0) if self._packed else x, shape)

    def parted(self, x: Any) -> Any:
        """[tokens, width] to [batch, heads, steps, size]."""
        size = x.shape[-1] // self._heads
        if self._packed:
            return ops.take(ops.reshape(x, [-1, size]), self._parting, axis=0)
        shape = [*self.padding_mask.shape, self._heads, size]
        return ops.transpose(ops.reshape(x, shape), [0, 2, 1, 3])

    def joined(self, x: Any) -> Any:
        size = x.shape[-1]
        if self._packed:
            x = ops.take(ops.reshape(x, [-1, size]), self._joining, axis=0)
        else:
            x = ops.transpose(x, [0, 2, 1, 3])
        return ops.reshape(x, [-1, self._heads * size])


class Block(keras_hub.layers.TransformerEncoder):
    """It has its parent's weights and gives its parent's outputs, from [tokens, width]."""

    def call(self, x: Any, rows: Rows, training: bool = False) -> Any:
        attended = self._self_attention_dropout(self._attend(x, rows, training), training=training)
        x = self._self_attention_layer_norm(x + attended)
        dense = self._feedforward_intermediate_dense
        inner = ops.add(ops.matmul(x, dense.kernel), dense.bias)
        # The same function. oneDNN fuses Keras's form into the product, unless a gradient is kept.
        active = dense.activation(inner) if training else ops.gelu(inner, approximate=True)
        fed = self._feedforward_output_dense(active)
        return self._feedforward_layer_norm(x + self._feedforward_dropout(fed, training=training))

    def _attend(self, x: Any, rows: Rows, training: bool) -> Any:
        attention, width = self._self_attention_layer, x.shape[-1]

        def project(dense: Any, x: Any) -> Any:
            kernel = ops.reshape(dense.kernel, [width, width])
            return ops.add(ops.matmul(x, kernel), ops.reshape(dense.bias, [width]))

        query = rows.parted(project(attention.query_dense, x) * (width // self.num_heads) ** -0.5)
        key = rows.parted(project(attention.key_dense, x))
        value = rows.parted(project(attention.value_dense, x))
        hidden = _HIDDEN * (1 - ops.cast(rows.padding_mask, x.dtype))[:, None, None, :]
        shares = ops.softmax(ops.matmul(query, ops.transpose(key, [0, 1, 3, 2])) + hidden)
        mixed = ops.matmul(attention._dropout_layer(shares, training=training), value)
        return project(attention.output_dense, rows.joined(mixed))
