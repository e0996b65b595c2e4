"""Strings to what a BERT takes: tokens between [CLS] and [SEP], and each token's word position."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.bert.byte_pairs import BytePairs
from mgel_tf.featurizers.bert.unigram import Unigram
from mgel_tf.featurizers.bert.word_pieces import WordPieces
from mgel_tf.featurizers.subwords import Subwords
from mgel_tf.featurizers.tokens import FIRST_KNOWN, PADDING
from mgel_tf.featurizers.tweets import CleanTweets
from mgel_tf.featurizers.units import UNSPACED, Units

Inputs = dict[str, tf.Tensor]
PRETRAINED: dict[str, Any] = {"wordpiece": WordPieces, "byte_pairs": BytePairs, "unigram": Unigram}


@dataclass(frozen=True)
class BertInputs:
    ragged_ids: Callable[[tf.Tensor], tf.RaggedTensor]
    begins_word: np.ndarray  # bool [ids]
    special: Sequence[int]  # the ids of [CLS], [SEP] and [MASK]
    ordinary: np.ndarray  # the ids that may stand in for a masked token
    tables: Sequence[Any]
    padding_id: int = PADDING

    @classmethod
    def of_pretrained(cls, pieces: WordPieces | BytePairs | Unigram) -> "BertInputs":
        names = pieces.vocabulary
        padding, _, *special = map(names.index, pieces.special)
        ordinary = [
            number
            for number, name in enumerate(names)
            if name not in pieces.special and name[:1] + name[-1:] != "[]"
        ]
        return cls(
            pieces.ragged_ids,
            pieces.begins_word(),
            special,
            np.array(ordinary, np.int32),
            pieces.tables(),
            padding,
        )

    @classmethod
    def of_own(cls, tokenizer: Subwords | Units) -> "BertInputs":
        """The three special ids follow the tokenizer's."""
        if isinstance(tokenizer, Units):
            known = [form % 2 == 0 for form in tokenizer.vocabulary]
        else:
            pieces = tf.constant(tokenizer.vocabulary)
            known = tf.strings.regex_full_match(pieces, f"(▁|{UNSPACED}).*").numpy().tolist()
        end = tokenizer.id_count
        return cls(
            tokenizer.ragged_ids,
            np.array([False] * FIRST_KNOWN + known + [False] * 3),
            range(end, end + 3),
            np.arange(FIRST_KNOWN, end, dtype=np.int32),
            tokenizer.tables(),
        )

    def after(self, clean: CleanTweets) -> "BertInputs":
        return replace(
            self,
            ragged_ids=lambda texts: self.ragged_ids(clean.call(texts)),
            tables=[*self.tables, *clean.tables()],
        )

    def __call__(self, texts: tf.Tensor, max_length: int, static: bool = False) -> Inputs:
        """`token_ids` and `word_ids`, int32 [texts, steps]. Steps are `max_length` if `static`.

        A word's tokens share its position, which counts from 1. Other tokens have 0. Only core
        ops pack them, since some TF Serving releases lack tensorflow-text's trimmer.
        """
        return self.packed(self.ragged_ids(texts), max_length, static, texts.shape[0])

    def packed(
        self, ids: tf.RaggedTensor, max_length: int, static: bool = False, batch: int | None = None
    ) -> Inputs:
        """The same, from each text's tokens."""
        lengths = tf.cast(tf.minimum(ids.row_lengths(), max_length - 2), tf.int32)[:, None]
        steps = max_length if static else tf.maximum(tf.reduce_max(lengths), 0) + 2
        inner = tf.pad(ids.to_tensor(0, shape=[tf.size(lengths), steps - 1]), [[0, 0], [1, 0]])
        places = tf.range(steps)
        is_text = (places > 0) & (places <= lengths)
        after = tf.where(places == lengths + 1, self.special[1], self.padding_id)
        ends = tf.where(places == 0, self.special[0], after)
        begins = tf.gather(self.begins_word, inner) | (places == 1)
        fields = {
            "token_ids": tf.where(is_text, inner, ends),
            "word_ids": tf.where(is_text, tf.cumsum(tf.cast(begins, tf.int32), axis=1), 0),
        }
        shape = [batch, max_length if static else None]
        return {name: tf.ensure_shape(field, shape) for name, field in fields.items()}


def token_windows(ids: tf.RaggedTensor, size: int) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Cuts rows into overlapping ones of at most `size` tokens, and says which each is from."""
    lengths, overlap = ids.row_lengths(), size // 8
    numbers = tf.ragged.range(tf.maximum(lengths - overlap - 1, 0) // (size - overlap) + 1)
    rows = numbers.value_rowids()
    starts = tf.gather(ids.row_starts(), rows) + numbers.values * (size - overlap)
    places = tf.ragged.range(starts, tf.minimum(starts + size, tf.gather(ids.row_limits(), rows)))
    return places.with_values(tf.gather(ids.values, places.values)), rows
