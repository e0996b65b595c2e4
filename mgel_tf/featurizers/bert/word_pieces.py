"""BERT's and DistilBERT's tokens: WordPiece."""

import json

import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text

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

    special = SPECIAL

    def __init__(
        self,
        state: dict[str, np.ndarray],
        lowercase: bool,
        strip_accents: bool | None = None,
        split_chinese: bool = True,
    ) -> None:
        """Accents go with the capitals, unless `strip_accents` says otherwise."""
        self.vocabulary: list[str] = json.loads(state["pieces"].tobytes())
        self._lowercase, self._split_chinese = lowercase, split_chinese
        self._strip_accents = lowercase if strip_accents is None else strip_accents
        ids = {piece: number for number, piece in enumerate(self.vocabulary)}
        pairs = tf.lookup.KeyValueTensorInitializer(
            list(ids), list(ids.values()), tf.string, tf.int64
        )
        self._table = tf.lookup.StaticHashTable(pairs, -1)
        self._pieces = tf_text.WordpieceTokenizer(self._table, max_bytes_per_word=4 * _LONGEST_WORD)

    def tables(self) -> list[tf.lookup.StaticHashTable]:
        return [self._table]

    def begins_word(self) -> np.ndarray:
        return np.array([not piece.startswith("##") for piece in self.vocabulary])

    def ragged_ids(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """int32 [texts, (pieces)]. "[MASK]" in a text is only text."""
        spaced = tf.strings.regex_replace(self._normal(texts), _PUNCTUATION, r" \0 ")
        words = tf.strings.split(spaced)
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > _LONGEST_WORD
        words = words.with_values(tf.where(too_long, "\0", words.values))  # which no piece spells
        return tf.cast(self._pieces.tokenize(words).merge_dims(1, 2), tf.int32)

    def _normal(self, texts: tf.Tensor) -> tf.Tensor:
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        for pattern, new in ((r"[\t\n\r\pZ]", " "), (_DROPPED, "")):
            texts = tf.strings.regex_replace(texts, pattern, new)
        if self._split_chinese:
            texts = tf.strings.regex_replace(texts, _CJK, r" \0 ")
        if self._strip_accents:
            bounded = tf.strings.regex_replace(texts, _ENDLESS_MARKS, r"\1")
            texts = tf.strings.regex_replace(tf_text.normalize_utf8(bounded, "NFD"), r"\p{Mn}", "")
        if not self._lowercase:
            return texts
        # The reference lowers letter by letter, so it has no final sigma.
        return tf.strings.lower(tf.strings.regex_replace(texts, "Σ", "σ"), "utf-8")
