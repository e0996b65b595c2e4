"""What a model has learned from single corrections: a shift of the log odds for each phrase.

Weights cannot learn one text alone: raise "go drink bleach", and "go drink water" rises too. So a
correction that the weights leave wrong is kept by the hash of its words, and moves only a window
that has those very words, whatever their case and punctuation. Saved models rely on these rules.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.normalization.respelling import matches, replaced

KEYS, SHIFTS = "phrase_keys", "phrase_shifts"  # sorted int64 [phrases]; float32 [phrases, labels]
_SUREST = 1e-6
_TO_WORDS = (("['’]", ""), (r"\p{So}", r" \0 "), (r"[^\pL\pN\pM\p{So}]+", " "), ("^ | $", ""))
_TRIMS = ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))  # words off the start, and off the end
_NEGATED = r"(?:\S+ )?(?:no|not|never|dont|didnt|wont) .*"


def stored(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Those of a model's arrays that are these."""
    return {name: arrays[name] for name in (KEYS, SHIFTS) if name in arrays}


def keys_of(windows: tf.Tensor) -> tf.Tensor:
    """int64 [windows]"""
    return _hashes(_phrases(windows))


def shifts_of(windows: tf.Tensor, arrays: Mapping[str, np.ndarray]) -> tf.Tensor:
    """float32 [windows, labels].

    A phrase that was raised counts in part with a word or two around it. One that was lowered does
    not, since those words may be the abuse.
    """
    keys = tf.constant(np.append(arrays[KEYS], tf.int64.max))
    shifts = tf.constant(np.pad(arrays[SHIFTS], [(0, 1), (0, 0)]))

    def look_up(phrases: tf.Tensor) -> tf.Tensor:
        own = _hashes(phrases)
        places = tf.searchsorted(keys, own)
        return tf.where((tf.gather(keys, places) == own)[:, None], tf.gather(shifts, places), 0.0)

    phrases = _phrases(windows)
    words = tf.cast(tf.strings.length(replaced(phrases, [("[^ ]+", "")])) + 1, tf.float32)
    plain, near = tf.cast(~matches(phrases, _NEGATED), tf.float32), 0.0
    for head, tail in _TRIMS:
        inner = replaced(phrases, [(rf"^(?:\S+ ){{{head}}}(.+)(?: \S+){{{tail}}}$", r"\1")])
        strength = tf.nn.relu(1 - (head + tail) / words) ** 2 * (plain if head else 1.0)
        near = tf.maximum(near, look_up(inner) * strength[:, None])
    return look_up(phrases) + near


def shifted(scores: tf.Tensor, shifts: tf.Tensor) -> tf.Tensor:
    """A score without a shift keeps its every digit."""
    return tf.where(shifts == 0, scores, tf.sigmoid(odds_of(scores) + shifts))


def odds_of(scores: tf.Tensor) -> tf.Tensor:
    bounded = tf.clip_by_value(scores, _SUREST, 1 - _SUREST)
    return tf.math.log(bounded) - tf.math.log1p(-bounded)


def _phrases(windows: tf.Tensor) -> tf.Tensor:
    """Words with one space between them. A window without any is only itself."""
    lower = tf.strings.lower(windows, "utf-8")
    words = replaced(lower, _TO_WORDS)
    return tf.where(words == "", tf.strings.strip(lower), words)


def _hashes(phrases: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(phrases, tf.int64.max)
