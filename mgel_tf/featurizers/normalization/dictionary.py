"""Real words and names, which are never rewritten. `tools/word_lists.py` makes the lists."""

import functools
import lzma
from pathlib import Path

import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).with_name("word_lists")


def word_list(name: str) -> list[str]:
    """In lower case. "common" has everyday English and no names, and "rare" has all the rest.

    "foreign" has obscure words of other languages which, in an English text, are more likely typos.
    """
    return _content(name).decode().split()


class Dictionary:
    """Tests words in the graph, by their hashes: a table of so many strings would be slow to fill.

    One other string in 4,000 passes for a word, and so is left as it was written.
    """

    def __init__(self) -> None:
        common = _sorted_hashes("common")
        self._common = tf.constant(common)
        self._foreign = tf.constant(_sorted_hashes("foreign"))
        self._every = tf.constant(np.sort(np.concatenate([common, _sorted_hashes("rare")])))

    def has(self, words: tf.Tensor) -> tf.Tensor:
        return _among(words, self._every)

    def is_common(self, words: tf.Tensor) -> tf.Tensor:
        return _among(words, self._common)

    def is_foreign(self, words: tf.Tensor) -> tf.Tensor:
        return _among(words, self._foreign)


def _content(name: str) -> bytes:
    return lzma.decompress((FOLDER / f"{name}.txt.xz").read_bytes())


@functools.cache
def _sorted_hashes(name: str) -> np.ndarray:
    words = tf.raw_ops.StringSplitV2(input=[_content(name).strip()], sep="\n").values
    # The last is above every hash, so a search always ends on an entry.
    return np.sort(np.append(_hashes(words).numpy(), tf.int32.max).astype(np.int32))


def _hashes(words: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.strings.to_hash_bucket_fast(words, tf.int32.max), tf.int32)


def _among(words: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
    hashes = _hashes(words)
    rows = tf.expand_dims(known, 0), tf.expand_dims(hashes, 0)
    places = tf.raw_ops.LowerBound(sorted_inputs=rows[0], values=rows[1])
    return tf.equal(tf.gather(known, tf.squeeze(places, 0)), hashes)
