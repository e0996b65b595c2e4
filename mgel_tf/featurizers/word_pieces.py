"""A stock BERT's tokens."""

import json
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text

from mgel_tf.errors import InputError, listed

SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_LONGEST_WORD = 100  # characters
_DROPPED = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"
_ENDLESS_MARKS = r"(\pM{32})\pM+"  # sorting a run of them takes quadratic time
_PUNCTUATION = r"[\pP!-/:-@\[-`{-~]"
_CJK = (
    r"[\x{4E00}-\x{9FFF}\x{3400}-\x{4DBF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F}"
    r"\x{2B920}-\x{2CEAF}\x{F900}-\x{FAFF}\x{2F800}-\x{2FA1F}]"
)


class WordPieces:
    """Follows the reference tokenizer step by step. keras-hub's keeps accents, and
    tensorflow-text's applies NFKC, so each would give a pretrained model tokens new to it.
    """

    def __init__(self, state: dict[str, np.ndarray], lowercase: bool) -> None:
        self.vocabulary: list[str] = json.loads(state["pieces"].tobytes())
        self._lowercase = lowercase
        ids = {piece: number for number, piece in enumerate(self.vocabulary)}
        pairs = tf.lookup.KeyValueTensorInitializer(
            list(ids), list(ids.values()), tf.string, tf.int64
        )
        self.table = tf.lookup.StaticHashTable(pairs, -1)
        self._pieces = tf_text.WordpieceTokenizer(self.table, max_bytes_per_word=4 * _LONGEST_WORD)

    @staticmethod
    def state_of(vocabulary: Sequence[str]) -> dict[str, np.ndarray]:
        if not set(SPECIAL) <= set(vocabulary) or vocabulary[0] != SPECIAL[0]:
            raise InputError(f"its vocabulary must have {listed(SPECIAL)}, with the first as id 0")
        return {"pieces": np.frombuffer(json.dumps(list(vocabulary)).encode(), np.uint8)}

    def ragged_ids(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """int32 [texts, (pieces)]. "[MASK]" in a text is only text."""
        spaced = tf.strings.regex_replace(self._normal(texts), _PUNCTUATION, r" \0 ")
        words = tf.strings.split(spaced)
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > _LONGEST_WORD
        words = words.with_values(tf.where(too_long, "\0", words.values))  # which no piece spells
        return tf.cast(self._pieces.tokenize(words).merge_dims(1, 2), tf.int32)

    def _normal(self, texts: tf.Tensor) -> tf.Tensor:
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        for pattern, new in ((r"[\t\n\r\pZ]", " "), (_DROPPED, ""), (_CJK, r" \0 ")):
            texts = tf.strings.regex_replace(texts, pattern, new)
        if not self._lowercase:
            return texts
        apart = tf_text.normalize_utf8(
            tf.strings.regex_replace(texts, _ENDLESS_MARKS, r"\1"), "NFD"
        )
        bare = tf.strings.regex_replace(apart, r"\p{Mn}", "")
        # The reference lowers letter by letter, so it has no final sigma.
        return tf.strings.lower(tf.strings.regex_replace(bare, "Σ", "σ"), "utf-8")
