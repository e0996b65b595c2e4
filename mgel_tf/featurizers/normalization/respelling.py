"""Ways to rewrite strings inside the graph."""

from collections.abc import Callable, Iterable, Mapping

import tensorflow as tf

MARK = "\x01"

Rewrite = Callable[[tf.Tensor], tf.Tensor]  # strings [n] to strings [n]
Tables = Mapping[str, tf.lookup.StaticHashTable]


def replaced(texts: tf.Tensor, rules: Iterable[tuple[str, str]]) -> tf.Tensor:
    for pattern, new in rules:
        texts = tf.strings.regex_replace(texts, pattern, new)
    return texts


def matches(texts: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, pattern)


def contains(texts: tf.Tensor, pattern: str) -> tf.Tensor:
    return matches(texts, f"(?s).*(?:{pattern}).*")


def respelled(texts: tf.Tensor, pattern: str, rewrite: Rewrite) -> tf.Tensor:
    """Rewrites each match. Texts with none cost little. They must not hold `MARK`."""
    return respelled_by_row(texts, pattern, lambda found, _: rewrite(found))


def respelled_by_row(
    texts: tf.Tensor, pattern: str, rewrite: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
) -> tf.Tensor:
    """The same, but `rewrite` is also told which text each match is from, int64 [matches]."""
    marked = tf.strings.regex_replace(texts, pattern, rf"{MARK}\0{MARK}")
    places, pieces, _ = tf.raw_ops.StringSplitV2(input=marked, sep=MARK)
    rows, numbers = tf.unstack(places, 2, axis=1)
    found = tf.where(tf.cast(tf.bitwise.bitwise_and(numbers, 1), tf.bool))
    new = rewrite(tf.gather_nd(pieces, found), tf.gather_nd(rows, found))
    pieces = tf.tensor_scatter_nd_update(pieces, found, new)
    return tf.strings.unsorted_segment_join(pieces, rows, tf.size(texts))


def only_where(chosen: tf.Tensor, texts: tf.Tensor, rewrite: Rewrite) -> tf.Tensor:
    """Unlike `tf.where`, it spends nothing on the other texts."""
    places = tf.where(chosen)
    return tf.tensor_scatter_nd_update(texts, places, rewrite(tf.gather_nd(texts, places)))


def count_in_row(truths: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """For each match, how many of its text's matches are true. `rows` is in order."""
    return tf.gather(tf.math.segment_sum(tf.cast(truths, tf.int32), rows), rows)


def count_so_far(truths: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """The same, up to and with that match."""
    ones = tf.cast(truths, tf.int32)
    earlier_rows = tf.cumsum(tf.math.segment_sum(ones, rows), exclusive=True)
    return tf.cumsum(ones) - tf.gather(earlier_rows, rows)


def table_of(pairs: Mapping[str, str]) -> tf.lookup.StaticHashTable:
    """An absent key gives the empty string."""
    keys, values = (tf.constant([*part, ""]) for part in (pairs, pairs.values()))
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), "")


def is_in(table: tf.lookup.StaticHashTable, keys: tf.Tensor) -> tf.Tensor:
    return tf.not_equal(table.lookup(keys), "")


def first_found(*choices: tf.Tensor) -> tf.Tensor:
    """Element by element, the first that is not empty."""
    found = choices[-1]
    for choice in reversed(choices[:-1]):
        found = tf.where(tf.equal(choice, ""), found, choice)
    return found
