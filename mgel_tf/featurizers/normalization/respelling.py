"""Two ways to rewrite strings inside the graph."""

from collections.abc import Callable, Iterable, Mapping

import tensorflow as tf

MARK = "\x01"

Rewrite = Callable[[tf.Tensor], tf.Tensor]  # strings [n] to strings [n]


def replaced(texts: tf.Tensor, rules: Iterable[tuple[str, str]]) -> tf.Tensor:
    for pattern, new in rules:
        texts = tf.strings.regex_replace(texts, pattern, new)
    return texts


def respelled(texts: tf.Tensor, pattern: str, rewrite: Rewrite) -> tf.Tensor:
    """Rewrites each match. Texts with none cost little. They must not hold `MARK`."""
    marked = tf.strings.regex_replace(texts, pattern, rf"{MARK}\0{MARK}")
    places, pieces, _ = tf.raw_ops.StringSplitV2(input=marked, sep=MARK)
    matches = tf.where(places[:, 1] % 2 == 1)
    pieces = tf.tensor_scatter_nd_update(pieces, matches, rewrite(tf.gather_nd(pieces, matches)))
    return tf.strings.unsorted_segment_join(pieces, places[:, 0], tf.size(texts))


def table_of(pairs: Mapping[str, str]) -> tf.lookup.StaticHashTable:
    """An absent key gives the empty string."""
    keys, values = (tf.constant([*part, ""]) for part in (pairs, pairs.values()))
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), "")


def first_found(*choices: tf.Tensor) -> tf.Tensor:
    """Element by element, the first that is not empty."""
    found = choices[-1]
    for choice in reversed(choices[:-1]):
        found = tf.where(choice == "", found, choice)
    return found
