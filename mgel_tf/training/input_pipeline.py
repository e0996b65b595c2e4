"""The input pipeline of supervised training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.data.examples import Examples, both_sides

_MOST_BUCKETS = 8
_BATCHES_PER_BUCKET = 8
_LEAST_WORDS = 4  # a shorter text, such as one without spaces, loses none


@dataclass(frozen=True)
class InputShard:
    """What the loop asks of a stream of batches."""

    size: int
    used: int = 0  # batches to leave out, since a resumed run has had them
    index: int = 0
    count: int = 1


def labelled_batches(
    examples: Examples,
    encode: Callable[[tf.Tensor], Any],
    shard: InputShard,
    seed: int,
    word_dropout: float = 0,
) -> tf.data.Dataset:
    """Endless full batches of (encoded texts, masses), each of texts of about one length.

    The masses, [rows, labels, 2], say how much each cell counts as negative and as positive.

    Rows are shuffled, bucketed and skipped by number, so only the batches in use are encoded.
    """
    texts, size = tf.constant(examples.texts), shard.size
    masses = tf.constant(masses_of(examples))
    buckets = tf.constant(_buckets(np.array([len(text) for text in examples.texts]), size))
    rows = tf.data.Dataset.range(len(examples)).shuffle(len(examples), seed).repeat()
    batches = rows.group_by_window(
        lambda row: buckets[row], lambda _, group: group.batch(size, drop_remainder=True), size
    )

    def pair(number: tf.Tensor, batch: tf.Tensor) -> tuple[Any, tf.Tensor]:
        own = tf.gather(texts, batch)
        if word_dropout:
            own = drop_words(own, word_dropout, tf.stack([seed, number]))
        return encode(own), tf.gather(masses, batch)

    return batches.enumerate().skip(shard.used).map(pair).prefetch(2)


def masses_of(examples: Examples) -> np.ndarray:
    return np.moveaxis(both_sides(examples.targets, examples.cell_weights), 0, -1)


def drop_words(texts: tf.Tensor, rate: float, seed: tf.Tensor) -> tf.Tensor:
    """Leaves words out at random. The rest move, so that a network cannot learn their places."""
    words = tf.strings.split(texts)
    spared = tf.gather(words.row_lengths() < _LEAST_WORDS, words.value_rowids())
    kept = spared | (tf.random.stateless_uniform(tf.shape(spared), seed) >= rate)
    left = tf.ragged.boolean_mask(words, words.with_values(kept))
    return tf.ensure_shape(tf.strings.reduce_join(left, axis=1, separator=" "), texts.shape)


def _buckets(lengths: np.ndarray, batch_size: int) -> np.ndarray:
    """Buckets hold equally many rows. A small corpus has few, so that its batches vary."""
    count = min(_MOST_BUCKETS, len(lengths) // (batch_size * _BATCHES_PER_BUCKET))
    return np.searchsorted(np.quantile(lengths, np.arange(1, count) / max(count, 1)), lengths)
