"""What stands on an encoder: labels, or the masked tokens."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
from keras import layers, ops

from mgel_tf.networks.blocks import activate, initializer
from mgel_tf.networks.enhanced_bert import EnhancedBert

_DETECTOR_DROPOUT = 0.2


class LabelHead(keras.Model):
    """To float32 logits [batch, labels], from the tokens' mean or maximum, or the pooled [CLS].

    Several encoders' vectors are joined end to end.

    With `detectors`, each token first meets that many rectified units, like a CNN's filters. A
    narrow encoder's own numbers are too crowded for one word to stand out in their maximum.

    With `softmax`, the labels and "none of them" are classes that exclude one another.
    """

    def __init__(
        self,
        encoders: Sequence[EnhancedBert],
        labels: int,
        pooling: str,
        detectors: int = 0,
        softmax: bool = False,
    ) -> None:
        super().__init__(dtype=encoders[0].dtype_policy)
        self.encoders, self.pooling, self.softmax = list(encoders), pooling, softmax
        width = sum(encoder.hidden for encoder in encoders)
        rate = _DETECTOR_DROPOUT if detectors else encoders[0].dropout.rate
        self.dropout = layers.Dropout(rate, dtype="float32")
        self.detect = (
            layers.Dense(detectors, "relu", dtype="float32", name="detectors")
            if detectors
            else layers.Activation("linear", dtype="float32")
        )
        self.head = layers.Dense(
            labels, kernel_initializer=initializer(), dtype="float32", name="head"
        )
        self.detect.build((None, None, width))
        self.head.build((None, detectors or width))
        self.built = True

    def call(self, inputs: Mapping[str, Any], training: bool = False) -> Any:
        first = self.pooling == "cls"
        output = "pooled_output" if first else "sequence_output"
        each = [own(inputs, training=training, pooled_only=first)[output] for own in self.encoders]
        pooled = self.detect(ops.concatenate(each, axis=-1))
        present = ops.cast(ops.expand_dims(self.encoders[0].padding_mask(inputs), -1), "float32")
        if self.pooling == "mean":
            pooled = ops.sum(pooled * present, axis=1) / ops.sum(present, axis=1)
        elif self.pooling == "max":
            pooled = ops.max(pooled + (present - 1) * 1e9, axis=1)
        logits = self.head(self.dropout(pooled, training=training))
        return _against_the_rest(logits) if self.softmax else logits


def _against_the_rest(logits: Any) -> Any:
    """Each class's log odds, whose sigmoid is its softmax. The class "none" has the logit 0."""
    others = ops.where(ops.eye(logits.shape[-1], dtype="bool"), 0.0, ops.expand_dims(logits, 1))
    return logits - ops.logsumexp(others, axis=-1)


class MaskedTokenHead(keras.Model):
    """To float32 logits [batch, positions, ids], through the encoder's own token embeddings."""

    def __init__(self, encoder: EnhancedBert) -> None:
        policy = encoder.dtype_policy
        super().__init__(dtype=policy)
        self.encoder = encoder
        self.dense = layers.Dense(
            encoder.hidden, kernel_initializer=initializer(), dtype=policy, name="masked_dense"
        )
        self.norm = layers.LayerNormalization(
            epsilon=encoder.epsilon, dtype=policy, name="masked_norm"
        )
        self.bias = _Bias(encoder.id_count)
        for layer in (self.dense, self.norm):
            layer.build((None, None, encoder.hidden))
        # Long embeddings would make the first guesses sure and wrong.
        length = ops.mean(ops.norm(encoder.tokens.embeddings, axis=1))
        self.norm.gamma.assign(self.norm.gamma / ops.maximum(length, 1))
        self.built = True

    def call(self, inputs: Mapping[str, Any], training: bool = False) -> Any:
        ids = {name: inputs[name] for name in ("token_ids", "word_ids")}
        sequence = self.encoder(ids, training=training)["sequence_output"]
        # A product with one-hot rows: unlike a gather, its gradient is fast on a TPU.
        picks = ops.one_hot(inputs["positions"], ops.shape(sequence)[1], dtype=sequence.dtype)
        inner = self.dense(ops.matmul(picks, sequence))
        hidden = self.norm(activate(inner, self.encoder.masked_activation, training))
        table = ops.cast(self.encoder.tokens.embeddings, hidden.dtype)
        logits = ops.matmul(ops.reshape(hidden, [-1, hidden.shape[-1]]), ops.transpose(table))
        return self.bias(ops.reshape(logits, [*ops.shape(hidden)[:2], table.shape[0]]))


class _Bias(layers.Layer):
    def __init__(self, size: int) -> None:
        super().__init__(dtype="float32", name="masked_output")
        self.bias = self.add_weight(shape=(size,), initializer="zeros", name="bias")

    def call(self, x: Any) -> Any:
        return x + self.bias
