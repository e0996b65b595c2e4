"""Raw strings to folded code points, and code points to word boundaries."""

import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text

SPACE = 0x20
_COMMON_SCRIPT = 0  # ICU's script for what belongs to no alphabet: punctuation, symbols, emoji
_ASCII_LETTER = np.array([chr(code).isalnum() for code in range(128)] + [False])
# Sorting a run of combining marks takes quadratic time, and no language stacks this many.
_ENDLESS_MARKS = r"[\pM\pC\x{FF9E}\x{FF9F}\x{115F}\x{1160}\x{3164}\x{FFA0}]{32,}"
_BLANKS = r"[\x00-\x20]{2,}|[\x00-\x1F]"  # not a lone space, since each match costs


def fold(texts: tf.Tensor) -> tf.Tensor:
    """Applies Unicode's NFKC case folding, which also drops invisible characters. [texts]"""
    return tf_text.case_fold_utf8(tf.strings.regex_replace(texts, _ENDLESS_MARKS, " "))


def decode(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns all the texts' folded code points in one run, and the text that each is from.

    A run of white space or control characters becomes one space, and each text begins and ends
    with one. Invalid UTF-8 becomes U+FFFD. Shapes: int32 and int64 [characters].
    """
    spaced = tf.strings.regex_replace(" " + fold(texts) + " ", _BLANKS, " ")
    splits, codes = tf.raw_ops.UnicodeDecode(input=spaced, input_encoding="UTF-8")
    # Each text counts on from its own number in the high bits, which is faster than `tf.repeat`.
    firsts = tf.range(tf.size(texts, tf.int64)) * (1 << 32)
    _, counted = tf.raw_ops.RaggedRange(
        starts=firsts, limits=firsts + splits[1:] - splits[:-1], deltas=tf.ones([], tf.int64)
    )
    return codes, tf.bitwise.right_shift(counted, 32)


def word_bounds(codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns where each word of `decode`'s result starts and ends, int64 [words].

    A word is a run of letters and digits, or any other single character but the space.
    """
    letter = tf.gather(_ASCII_LETTER, tf.minimum(codes, 128))
    letter |= tf.strings.unicode_script(codes) != _COMMON_SCRIPT
    boundary = ~(letter & before(letter, False))
    visible = codes != SPACE
    return tf.where(boundary & visible)[:, 0], tf.where(boundary & before(visible, False))[:, 0]


def before(values: tf.Tensor, first: int) -> tf.Tensor:
    """Each element's predecessor."""
    return tf.concat([tf.constant([first], values.dtype), values], axis=0)[:-1]
