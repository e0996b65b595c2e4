"""Integer rolling hashes of n-grams. Saved vocabularies hold these values: never change them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

KEY_BITS = 40  # an unseen n-gram meets one of a million known ones once in a million times
NO_KEY = (1 << KEY_BITS) - 1  # stands for an n-gram that would reach into the next text
MAX_ROWS = 1 << (63 - KEY_BITS)
_BASE = 0x2545F4914F6CDD1D
_LETTER_BASE = 0x369DEA0F31A53F85
_LETTER_INVERSE = (pow(_LETTER_BASE, -1, 1 << 64) + (1 << 63)) % (1 << 64) - (1 << 63)
_MIX = 0x5851F42D4C957F2D
_RUN = 256


class Counts(NamedTuple):
    """One element for each distinct n-gram of each text, in the order of the texts."""

    rows: tf.Tensor
    keys: tf.Tensor
    counts: tf.Tensor


def word_hashes(codes: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
    """Each word's polynomial hash, modulo 2^64, from one running sum. int64 [words]"""
    powers, inverses = (_powers(base, tf.size(codes)) for base in (_LETTER_BASE, _LETTER_INVERSE))
    running = tf.cumsum(codes * powers, exclusive=True)
    sums = tf.gather(running, ends) - tf.gather(running, starts)
    # One more factor, so that the word "a" is not the character "a".
    return sums * tf.gather(inverses, starts) * _LETTER_BASE


def ngram_counts(units: tf.Tensor, rows: tf.Tensor, sizes: tuple[int, int]) -> Iterator[Counts]:
    """Counts each text's n-grams, for one n after another.

    Args:
        units: the code points or the word hashes of all texts, int64 [units].
        rows: the text that each unit is from, ascending, int64 [units].
        sizes: the least and the greatest n.
    """
    packed_rows = rows * (1 << KEY_BITS)
    for _, keys in ngram_keys(units, rows, sizes):
        pairs, _, counts = tf.unique_with_counts(packed_rows[: tf.size(keys)] + keys)
        yield Counts(tf.bitwise.right_shift(pairs, KEY_BITS), _low_bits(pairs), counts)


def ngram_keys(
    units: tf.Tensor, rows: tf.Tensor, sizes: tuple[int, int]
) -> Iterator[tuple[int, tf.Tensor]]:
    """Each n, with the key of the n-gram that begins at each unit."""
    hashes = units
    for n in range(1, sizes[1] + 1):
        if n > 1:
            hashes = hashes[:-1] * _BASE + units[n - 1 :]
        if n >= sizes[0]:
            keys = _low_bits(tf.bitwise.right_shift(hashes * _MIX, 64 - KEY_BITS))
            yield n, tf.where(rows[: tf.size(keys)] == rows[n - 1 :], keys, NO_KEY)


def _powers(base: int, count: tf.Tensor) -> tf.Tensor:
    """base, base^2 and so on, modulo 2^64. A product of two short runs is faster than one long."""
    low = np.cumprod(np.full(_RUN, base, np.int64))
    high = tf.math.cumprod(tf.fill([count // _RUN + 1, 1], low[-1]), exclusive=True)
    return tf.reshape(high * low, [-1])[:count]


def _low_bits(values: tf.Tensor) -> tf.Tensor:
    return tf.bitwise.bitwise_and(values, (1 << KEY_BITS) - 1)
