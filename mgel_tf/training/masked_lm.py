"""The task of filling in masked tokens: its batches, its loss and its validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
import tensorflow as tf

from mgel_tf.config.sections import Windows
from mgel_tf.data.streams import RawText
from mgel_tf.featurizers.bert.inputs import BertInputs, Inputs
from mgel_tf.featurizers.bert.masking import mask
from mgel_tf.featurizers.windows import cut_windows
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.training.input_pipeline import InputShard
from mgel_tf.training.loop import Task

_BUCKETS = 8
_VALIDATION_BATCH = 64


@dataclass(frozen=True)
class MaskedBatches:
    config: BertConfig
    tokens: BertInputs
    max_length: int
    static: bool

    def training(
        self, corpus: RawText, held_out: Sequence[bytes], shard: InputShard
    ) -> tf.data.Dataset:
        """A batch's number seeds its mask, so each pass is masked afresh, and resumes alike."""
        held = list(set(held_out)) or [b""]
        pairs = tf.lookup.KeyValueTensorInitializer(held, [1] * len(held))
        is_held = tf.lookup.StaticHashTable(pairs, 0)
        texts = corpus.stream(self.config.seed, shard.index, shard.count).batch(64)
        windows = texts.map(lambda own: self._bucketed(own[is_held.lookup(own) == 0])).unbatch()
        batches = windows.group_by_window(
            lambda _, bucket: bucket,
            lambda _, group: group.batch(shard.size, drop_remainder=True),
            shard.size,
        )
        numbered = batches.enumerate().skip(shard.used)
        return numbered.map(
            lambda number, batch: self._masked(batch[0], number * shard.count + shard.index),
            tf.data.AUTOTUNE,
        ).prefetch(4)

    @tf.autograph.experimental.do_not_convert
    def validation(self, texts: Sequence[bytes]) -> list[Inputs]:
        """Masked once, so that rounds compare."""
        ordered = tf.data.Dataset.from_tensor_slices(sorted(texts, key=len))
        batches = ordered.batch(64).map(self._windows).rebatch(_VALIDATION_BATCH).enumerate()
        return list(batches.map(lambda number, batch: self._masked(batch, -1 - number)))

    def _windows(self, texts: tf.Tensor) -> tf.Tensor:
        """Long texts are cut, so that all of each is learned from."""
        return cut_windows(texts, Windows(self.config.windows.size, 0, 0))[0]

    def _bucketed(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        windows, count = self._windows(texts), 0 if self.static else _BUCKETS
        buckets = tf.strings.length(windows) * count // self.config.windows.size
        return windows, tf.cast(buckets, tf.int64)

    def _masked(self, batch: tf.Tensor, number: tf.Tensor) -> Inputs:
        settings, seed = self.config.pretraining, tf.stack([self.config.seed, number])
        inputs = self.tokens(batch, self.max_length, self.static)
        return mask(inputs, self.tokens, settings.masking, settings.mask_rate, seed)


def masked_lm_task(
    network: keras.Model, batches: MaskedBatches, corpus: RawText, held_out: Sequence[bytes]
) -> Task:
    settings = batches.config.pretraining
    validation = batches.validation(held_out) if held_out else []
    any_shape = tf.nest.map_structure(
        lambda tensor: tf.TensorSpec([None] * tensor.shape.rank, tensor.dtype), validation[:1]
    )
    measure = tf.function(
        lambda batch: _sums(network, batch, False), any_shape or None, autograph=False
    )

    def loss(batch: Inputs) -> tf.Tensor:
        total, _, count = tf.unstack(_sums(network, batch, True))
        return total / tf.maximum(count, 1)

    def validate() -> dict[str, float]:
        total, right, count = map(float, sum(map(measure, validation), tf.zeros(3)))
        return (
            {"validation_loss": total / count, "validation_accuracy": right / count}
            if count
            else {}
        )

    return Task(
        network,
        loss,
        lambda shard: batches.training(corpus, held_out, shard),
        validate,
        settings.steps,
        settings.validate_every,
        in_epochs=False,
    )


def _sums(network: keras.Model, batch: Inputs, training: bool) -> tf.Tensor:
    """Over the masked tokens: the loss, the right guesses, and their count."""
    fields = {name: batch[name] for name in ("token_ids", "word_ids", "positions")}
    logits, targets = network(fields, training=training), batch["targets"]
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits)
    right = tf.zeros_like(losses) if training else tf.argmax(logits, -1, tf.int32) == targets
    terms = tf.stack([losses, tf.cast(right, tf.float32), tf.ones_like(losses)])
    return tf.reduce_sum(terms * batch["weights"], axis=[1, 2])
