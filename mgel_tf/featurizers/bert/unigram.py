"""XLM-R's tokens: SentencePiece's, with the checkpoint's ids."""

from typing import Any

import numpy as np
import tensorflow as tf
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from mgel_tf.featurizers.bert.byte_pairs import SPECIAL
from mgel_tf.featurizers.pieces import tokenizer_of

# `tokenizers` respells an Arabic presentation form together with a lone vowel mark, and loses it.
_LOST_MARK = r"([\x{FB50}-\x{FDFF}\x{FE70}-\x{FEFC}])[\x{064B}-\x{065F}\x{0670}](\PM|$)"


class Unigram:
    """State: `model`, a serialized SentencePiece model."""

    special = SPECIAL

    def __init__(self, state: dict[str, np.ndarray]) -> None:
        model = state["model"].tobytes()
        self.vocabulary: list[str] = [own.piece for own in ModelProto.FromString(model).pieces]
        self._pieces = tokenizer_of(model)

    def tables(self) -> list[Any]:
        return [self._pieces]

    def begins_word(self) -> np.ndarray:
        return np.array([piece.startswith("▁") for piece in self.vocabulary])

    def ragged_ids(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """int32 [texts, (pieces)]

        Word by word, as the reference goes. Over a whole text, rounding would settle the ties
        between "! !!" and "!! !".
        """
        valid = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        for _ in range(2):  # since a match takes up the letter that the next may start with
            valid = tf.strings.regex_replace(valid, _LOST_MARK, r"\1\2")
        words = tf.strings.split(tf.strings.regex_replace(valid, r"[\t\n\r\x{85}]", " "), " ")
        return words.with_values(self._pieces.tokenize(words.values)).merge_dims(1, 2)
