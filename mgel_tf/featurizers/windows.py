"""Cuts long texts into overlapping windows, so that length cannot dilute a short insult."""

from collections.abc import Callable

import tensorflow as tf

from mgel_tf.config.sections import Windows

_REACH = 24  # how many bytes a cut may move forward to fall between two words
_CHUNK = 32
_SHORTEST_SENTENCE = 3  # bytes
_OPENERS = (
    "The|This|That|These|Those|There|It|We|They|He|She|You|My|Our|Your|His|Her|Their|An?|And|But"
    "|So|Also|Anyway|If|In|On|What|When|Where|Who|Why|How|Please|Thanks?|Sorry|Hope|Have|Let|Just"
)
_RUN_ON = rf"((?:^|\s)[a-z]\S*|[^[:ascii:]]) ((?:{_OPENERS})(?:['’][a-z]+)? [a-z])"

Scorer = Callable[[tf.Tensor], tf.Tensor]  # strings [windows] to float32 [windows, labels]


def max_over_windows(texts: tf.Tensor, cut: Windows, score: Scorer) -> tf.Tensor:
    """The highest score of each text's windows, [texts, labels]."""
    windows, rows = cut_windows(texts, cut)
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
        parallel_iterations=1 if tf.executing_eagerly() else 2,
    )
    return tf.gather(tf.reshape(scores, [-1, labels]), tf.math.invert_permutation(order))


def cut_windows(texts: tf.Tensor, cut: Windows) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns windows of about `cut.size` bytes [windows], and the text that each is from.

    Every text has at least one window. One that is cut gets a further window for its last
    `cut.tail` bytes, where a parting shot stands. With `cut.sentences`, each sentence of a text
    that has several is a window too, so that no civil neighbour can dilute it.
    """
    # Windows are slices of one joined string: repeating a text for each would be quadratic.
    joined = tf.strings.reduce_join(texts)
    starts, ends, rows = window_bounds(texts, cut)
    return tf.strings.substr(joined, starts, ends - starts), rows


def with_run_ons_broken(texts: tf.Tensor) -> tf.Tensor:
    """Starts a line where a capital shows that a sentence has ended without its full stop."""
    return tf.strings.regex_replace(texts, _RUN_ON, "\\1\n\\2")


def window_bounds(texts: tf.Tensor, cut: Windows) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Each window's first byte and its end among the joined texts, and its text. int64 [windows]"""
    data = tf.io.decode_raw(tf.strings.reduce_join(texts) + " ", tf.uint8)
    lengths = tf.cast(tf.strings.length(texts), tf.int64)
    firsts = tf.cumsum(lengths, exclusive=True)
    bounds = _fixed(data, firsts, lengths, cut)
    if not cut.sentences:
        return bounds
    both = tf.concat([bounds, _sentences(data, firsts, lengths, cut.size)], axis=1)
    return tuple(tf.unstack(tf.gather(both, tf.argsort(both[2], stable=True), axis=1), 3))


def _fixed(
    data: tf.Tensor, firsts: tf.Tensor, lengths: tf.Tensor, cut: Windows
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    stride = cut.size - cut.overlap
    counts = tf.maximum(lengths - cut.overlap - 1, 0) // stride + 1
    numbers = tf.ragged.range(tf.where(counts > 1, counts + int(cut.tail > 0), counts))
    rows = numbers.value_rowids()
    first = tf.gather(firsts, rows)
    last = first + tf.gather(lengths, rows)
    is_tail = numbers.values == tf.gather(counts, rows)
    nominal = tf.where(is_tail, last - cut.tail, first + numbers.values * stride)
    starts = tf.where(nominal == first, first, _next_break(data, nominal, last))
    return starts, _next_break(data, nominal + cut.size, last), rows


def _sentences(data: tf.Tensor, firsts: tf.Tensor, lengths: tf.Tensor, size: int) -> tf.Tensor:
    """[3, sentences]. One that is longer than a window is left to the windows."""
    gaps = tf.where(data <= 0x20)[:-1, 0]
    before = tf.cast(tf.gather(data, tf.maximum(gaps[:, None] - [0, 1, 2, 3], 0)), tf.int32)
    gap, mark, second, third = tf.unstack(before, axis=1)
    into_text = gaps - tf.gather(firsts, tf.searchsorted(firsts, gaps, "right") - 1)
    # An ellipsis and an initial end no sentence.
    stop = (mark == ord(".")) & (second != ord(".")) & (third > 0x20)
    ended = (gap == ord("\n")) | stop | (mark == ord("!")) | (mark == ord("?"))
    gaps = tf.boolean_mask(gaps, ended & (into_text >= _SHORTEST_SENTENCE))
    starts = tf.sort(tf.concat([firsts, gaps + 1], 0))
    ends = tf.sort(tf.concat([gaps, firsts + lengths], 0))
    rows = tf.searchsorted(firsts, starts, "right", tf.int64) - 1
    own = ends - starts
    kept = (own >= _SHORTEST_SENTENCE) & (own <= size) & (own < tf.gather(lengths, rows) - 1)
    return tf.boolean_mask(tf.stack([starts, ends, rows]), kept, axis=1)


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
