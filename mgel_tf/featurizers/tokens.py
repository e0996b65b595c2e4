"""What the four granularities share: a text becomes a padded row of token ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import tensorflow as tf

from mgel_tf.errors import InputError, listed
from mgel_tf.featurizers import codepoints
from mgel_tf.featurizers.base import Featurizer, as_batch, string_batches, traced

PADDING, UNKNOWN, FIRST_KNOWN = 0, 1, 2


class Tokenizer(Featurizer):
    """Id 0 is padding, 1 is unknown, and `vocabulary[i]` has the id i + 2."""

    vocabulary: Sequence[Any]

    def __init__(self, max_length: int | None, lowercase: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if max_length is not None and max_length < 1:
            raise InputError(f"max_length must be None or at least 1, not {max_length}")
        self.max_length = max_length
        self.lowercase = lowercase

    @property
    def id_count(self) -> int:
        """The size of an embedding table for these ids."""
        return len(self.vocabulary) + FIRST_KNOWN

    def token_ids(
        self, texts: tf.Tensor, length: int | None = None, *, most: int = tf.int32.max
    ) -> tf.Tensor:
        """int32 [texts, steps, ...], cut or padded to `length`.

        Without one, it has the longest text's steps, up to `most`. There is always a step,
        since a recurrent layer fails on none.
        """
        self.require_state()
        ids = self.ragged_ids(texts)
        steps = length or tf.clip_by_value(ids.bounding_shape(axis=1), 1, most)
        dense = ids.to_tensor(PADDING, shape=[ids.nrows(), steps, *ids.shape[2:]])
        return tf.ensure_shape(dense, [texts.shape[0], length, *ids.shape[2:]])

    def ragged_ids(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """int32 [texts, (steps), ...], neither cut nor padded."""
        return self._ragged_ids(self._prepared(texts))

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        return self.token_ids(as_batch(texts), self.max_length)

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((texts.shape[0], self.max_length), "int32")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "max_length": self.max_length, "lowercase": self.lowercase}

    def _prepared(self, texts: tf.Tensor) -> tf.Tensor:
        """Invalid UTF-8 becomes U+FFFD."""
        valid = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        return codepoints.fold(valid) if self.lowercase else valid

    def _ragged_ids(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return tf.ragged.map_flat_values(self._ids.lookup, self._split(texts))

    def _split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Prepared texts to their tokens, [texts, (tokens)]."""
        raise NotImplementedError

    def _commonest(self, texts: Iterable[Any], limit: int | None, at_least: int = 1) -> list[Any]:
        """The texts' tokens, the most frequent first, and in their own order among equals."""

        @traced
        def count(batch: tf.Tensor) -> tuple[tf.Tensor, ...]:
            return tf.unique_with_counts(
                tf.reshape(self._split(self._prepared(batch)).values, [-1])
            )

        counts: Counter[Any] = Counter()
        for batch in string_batches(texts, "Counting tokens"):
            tokens, _, found = (field.numpy().tolist() for field in count(tf.constant(batch)))
            counts.update(dict(zip(tokens, found, strict=True)))
        if not counts:
            raise InputError("the texts are empty or blank, so there are no tokens to learn")
        frequent = [token for token in counts if counts[token] >= at_least]
        return sorted(frequent, key=lambda token: (-counts[token], token))[:limit]

    def _index(self, tokens: Sequence[Any], nothing: Any) -> None:
        """Builds the table of ids. `nothing` is a value that no text has, and maps to padding."""
        if repeated := [token for token, count in Counter(tokens).items() if count > 1]:
            raise InputError(f"the vocabulary repeats {listed(repeated)}")
        ids = [PADDING, *range(FIRST_KNOWN, FIRST_KNOWN + len(tokens))]
        pairs = tf.lookup.KeyValueTensorInitializer([nothing, *tokens], ids)
        self._ids = tf.lookup.StaticHashTable(pairs, UNKNOWN)


class HotTokenizer(Tokenizer):
    """A tokenizer whose output has a column for each entry of its vocabulary."""

    _ID_SHAPE: tuple[int, ...] = ()  # of one step's ids

    def __init__(
        self, max_length: int | None, lowercase: bool, as_ids: bool, **kwargs: Any
    ) -> None:
        super().__init__(max_length, lowercase, **kwargs)
        self.as_ids = as_ids

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "as_ids": self.as_ids}

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        ids = super().call(texts)
        if self.as_ids:
            return ids
        rows = tf.one_hot(ids - FIRST_KNOWN, len(self.vocabulary), dtype=self.compute_dtype)
        return tf.reduce_sum(rows, axis=2) if ids.shape.rank == 3 else rows

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        if self.as_ids:
            return keras.KerasTensor((texts.shape[0], self.max_length, *self._ID_SHAPE), "int32")
        shape = texts.shape[0], self.max_length, len(self.vocabulary)
        return keras.KerasTensor(shape, self.compute_dtype)
