"""The `tf.data` pipeline of supervised training."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from mgel_tf.data.examples import Examples

_MOST_BUCKETS = 8
_BATCHES_PER_BUCKET = 8


class Feed(NamedTuple):
    """What the loop asks of a stream of batches."""

    size: int
    used: int = 0  # batches to leave out, since a resumed run has had them
    shard: int = 0
    shards: int = 1


def labelled_batches(
    examples: Examples, encode: Callable[[tf.Tensor], Any], size: int, seed: int, skip: int
) -> tf.data.Dataset:
    """Endless full batches of (encoded texts, targets), each of texts of about one length.

    Rows are shuffled, bucketed and skipped by number, so only the batches in use are encoded.
    """
    texts, targets = tf.constant(examples.texts), tf.constant(examples.targets)
    buckets = tf.constant(_buckets(np.array([len(text) for text in examples.texts]), size))
    rows = tf.data.Dataset.range(len(examples)).shuffle(len(examples), seed).repeat()
    batches = rows.group_by_window(
        lambda row: buckets[row], lambda _, group: group.batch(size, drop_remainder=True), size
    )
    return (
        batches.skip(skip)
        .map(lambda batch: (encode(tf.gather(texts, batch)), tf.gather(targets, batch)))
        .prefetch(2)
    )


def _buckets(lengths: np.ndarray, batch_size: int) -> np.ndarray:
    """Buckets hold equal shares of the rows. A small corpus has few, so that its batches vary."""
    count = min(_MOST_BUCKETS, len(lengths) // (batch_size * _BATCHES_PER_BUCKET))
    return np.searchsorted(np.quantile(lengths, np.arange(1, count) / max(count, 1)), lengths)
