"""Cuts long texts into overlapping windows, so that length cannot dilute a short insult."""

from collections.abc import Callable

import tensorflow as tf

from mgel_tf.config.sections import Windows

_REACH = 24  # how many bytes a cut may move forward to fall between two words
_CHUNK = 32

Scorer = Callable[[tf.Tensor], tf.Tensor]  # strings [windows] to float32 [windows, labels]


def max_over_windows(texts: tf.Tensor, cut: Windows, score: Scorer) -> tf.Tensor:
    """The highest score of each text's windows, [texts, labels]."""
    windows, rows = cut_windows(texts, cut.size, cut.overlap, cut.tail)
    return tf.math.segment_max(score(windows), rows)


def in_chunks(
    windows: tf.Tensor,
    score: Scorer,
    labels: int,
    lengths: tf.Tensor | None = None,
    size: int = _CHUNK,
) -> tf.Tensor:
    """Scores a few windows of like length at a time, which spares padding and bounds memory.

    With their `lengths`, the windows may be numbers that stand for them.
    """
    order = tf.argsort(tf.strings.length(windows) if lengths is None else lengths, stable=True)
    ordered, count = tf.gather(windows, order), (tf.size(windows) + size - 1) // size

    def one(number: tf.Tensor) -> tf.Tensor:
        scores = score(ordered[number * size : (number + 1) * size])
        return tf.pad(scores, [[0, size - tf.shape(scores)[0]], [0, 0]])

    chunk = tf.TensorSpec([size, labels])
    scores = tf.map_fn(
        lambda number: tf.ensure_shape(one(number), chunk.shape),
        tf.range(count),
        fn_output_signature=chunk,
        parallel_iterations=2,
    )
    return tf.gather(tf.reshape(scores, [-1, labels]), tf.math.invert_permutation(order))


def cut_windows(
    texts: tf.Tensor, size: int, overlap: int, tail: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns windows of about `size` bytes [windows], and the text that each is from.

    Every text has at least one window. One that is cut gets a further window for its last
    `tail` bytes, where a parting shot stands.
    """
    # Windows are slices of one joined string: repeating a text for each would be quadratic.
    joined = tf.strings.reduce_join(texts)
    starts, ends, rows = window_bounds(texts, size, overlap, tail)
    return tf.strings.substr(joined, starts, ends - starts), rows


def window_bounds(
    texts: tf.Tensor, size: int, overlap: int, tail: int
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Each window's first byte and its end among the joined texts, and its text. int64 [windows]"""
    lengths = tf.cast(tf.strings.length(texts), tf.int64)
    stride = size - overlap
    counts = tf.maximum(lengths - overlap - 1, 0) // stride + 1
    numbers = tf.ragged.range(tf.where(counts > 1, counts + int(tail > 0), counts))
    rows = numbers.value_rowids()
    first = tf.gather(tf.cumsum(lengths, exclusive=True), rows)
    last = first + tf.gather(lengths, rows)
    is_tail = numbers.values == tf.gather(counts, rows)
    nominal = tf.where(is_tail, last - tail, first + numbers.values * stride)
    data = tf.io.decode_raw(tf.strings.reduce_join(texts) + " ", tf.uint8)
    starts = tf.where(nominal == first, first, _next_break(data, nominal, last))
    return starts, _next_break(data, nominal + size, last), rows


def _next_break(data: tf.Tensor, cuts: tf.Tensor, limits: tf.Tensor) -> tf.Tensor:
    """Moves each cut to the next space or the text's end, else to the next whole character.

    A cut inside a word would make words up: the end of "class", say.
    """
    places = tf.minimum(cuts[:, None] + tf.range(_REACH, dtype=tf.int64), limits[:, None])
    ahead = tf.cast(tf.gather(data, places), tf.int32)
    between_words = (ahead <= 0x20) | (places == limits[:, None])
    between_characters = ahead // 64 != 2
    merit = tf.where(between_words, 2, tf.cast(between_characters, tf.int32))
    steps = tf.argmax(merit * _REACH - tf.range(_REACH), axis=1)
    return tf.minimum(cuts + steps, limits)
