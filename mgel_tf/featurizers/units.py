"""One token for each character or byte, as enhanced BERT has them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.codepoints import before
from mgel_tf.featurizers.embedded import with_plain_spaces
from mgel_tf.featurizers.tokens import Tokenizer

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"  # each of these is a word by itself
_SPACE = 0x20


class Units(Tokenizer):
    """A unit has two forms, as in WordPiece: 2 x code begins a word, and 2 x code + 1 continues it.

    So spaces need no token.
    """

    def __init__(self, unit: str, max_tokens: int, lowercase: bool) -> None:
        super().__init__(None, lowercase)
        self.unit, self.max_tokens = unit, max_tokens

    def adapt(self, texts: Iterable[Any]) -> None:
        self.set_state({"forms": np.array(self._commonest(texts, self.max_tokens), np.int32)})

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        self.vocabulary = tuple(state["forms"].tolist())
        self._index(self.vocabulary, nothing=-1)

    def _split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        spaced = " " + tf.strings.regex_replace(with_plain_spaces(texts), UNSPACED, r" \0 ")
        if self.unit == "character":
            codes = tf.strings.unicode_decode(spaced, "UTF-8")
        else:
            flat = tf.io.decode_raw(tf.strings.reduce_join(spaced), tf.uint8)
            lengths = tf.cast(tf.strings.length(spaced), tf.int64)
            codes = tf.RaggedTensor.from_row_lengths(tf.cast(flat, tf.int32), lengths)
        continues = tf.cast(before(codes.values, _SPACE) != _SPACE, tf.int32)
        forms = codes.with_values(2 * codes.values + continues)
        return tf.ragged.boolean_mask(forms, codes != _SPACE)
