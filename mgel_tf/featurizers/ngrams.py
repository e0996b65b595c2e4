"""Steps 1 and 2 of Algorithm 1: word and character n-grams, weighted by TF-IDF."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.featurizers import codepoints, hashing
from mgel_tf.featurizers.base import Featurizer, as_batch, string_batches, traced
from mgel_tf.featurizers.tally import Tally

Sizes = tuple[int, int]


class Entries(NamedTuple):
    rows: tf.Tensor
    columns: tf.Tensor
    values: tf.Tensor


@keras.saving.register_keras_serializable("mgel_tf")
class NGrams(Featurizer):
    """Strings [texts] to TF-IDF rows, a float32 `tf.SparseTensor` [texts, features].

    A feature's value is (1 + log count) x IDF. The word part and the character part of a row
    each have unit length. Call `adapt` first.

    Args:
        word_sizes: the least and greatest n of the word n-grams; (0, 0) for none.
        character_sizes: the same for characters.
        min_texts: an n-gram is kept if at least this many texts have it.
        max_features: of those, only this many are kept, the most widespread first.
        damping: added to each part's squared length before it is scaled. It keeps the few
            features of a very short text from being blown up. One rare n-gram is worth about 100.
    """

    def __init__(
        self,
        word_sizes: tuple[int, int] = (1, 2),
        character_sizes: tuple[int, int] = (1, 4),
        min_texts: int = 1,
        max_features: int = 1_000_000,
        damping: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        sizes = (word_sizes, character_sizes)
        if any(least > most for least, most in sizes) or not any(most for _, most in sizes):
            raise InputError(
                f"n-gram sizes must be [least, greatest], and not all 0, unlike {sizes}"
            )
        self.word_sizes = (word_sizes[0], word_sizes[1])
        self.character_sizes = (character_sizes[0], character_sizes[1])
        self.min_texts = min_texts
        self.max_features = max_features
        self.damping = damping

    def adapt(self, texts: Iterable[Any]) -> None:
        """Learns the vocabulary and its IDF from strings, or from a `tf.data.Dataset` of them."""
        tally, total = Tally(), 0
        for batch in string_batches(texts, "Counting n-grams"):
            counted = self._count(tf.constant(batch))
            found = np.concatenate([size.keys for part in counted for size in part])
            tally.add(found[found != hashing.NO_KEY])
            total += len(batch)
        keys, spread = tally.most_common(self.max_features, at_least=self.min_texts)
        idf = 1 + np.log((1 + total) / (1 + spread))
        self.set_state({"keys": keys, "idf": idf.astype(np.float32)})

    def call(self, texts: tf.Tensor) -> tf.SparseTensor:
        rows, columns, values = self.entries(as_batch(texts))
        indices = tf.stack([rows, tf.cast(columns, tf.int64)], axis=1)
        shape = [tf.shape(texts, tf.int64)[0], self.features]
        ordered = tf.sparse.reorder(tf.SparseTensor(indices, values, shape))
        return tf.SparseTensor(ordered.indices, ordered.values, shape)

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((texts.shape[0], self.features), sparse=True)

    def get_config(self) -> dict[str, Any]:
        names = ("word_sizes", "character_sizes", "min_texts", "max_features", "damping")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def entries(self, texts: tf.Tensor) -> Entries:
        """The non-zero features, in no order."""
        pieces = [
            (rows, columns, values * tf.gather(scale, rows))
            for part, scale in self._parts(texts)
            for rows, columns, values in part
        ]
        rows, columns, values = (tf.concat(field, axis=0) for field in zip(*pieces, strict=True))
        known = tf.where(columns < self.features)[:, 0]
        return Entries(*(tf.gather(field, known) for field in (rows, columns, values)))

    def project(self, texts: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """`self(texts) @ weights[:-1]`, without building the rows. [texts, outputs]

        The weights are [features + 1, outputs]. The last row is for unknown n-grams.
        """
        count = tf.size(texts)
        return tf.add_n(
            [
                scale[:, None] * tf.add_n([_product(piece, weights, count) for piece in part])
                for part, scale in self._parts(texts)
            ]
        )

    def occurrences(self, texts: tf.Tensor) -> list[tf.Tensor]:
        """Each known n-gram's start and end among `codepoints.decode`'s codes, and its column."""
        codes, rows = codepoints.decode(texts)
        starts, ends = codepoints.word_bounds(codes)
        codes, places = tf.cast(codes, tf.int64), tf.range(tf.size(codes, tf.int64))
        found = [
            (first[: tf.size(keys)], last[n - 1 :], self._columns.lookup(keys))
            for units, first, last, sizes in (
                (hashing.word_hashes(codes, starts, ends), starts, ends, self.word_sizes),
                (codes, places, places + 1, self.character_sizes),
            )
            for n, keys in hashing.ngram_keys(units, tf.gather(rows, first), sizes)
        ]
        fields = [tf.concat(field, axis=0) for field in zip(*found, strict=True)]
        return [tf.boolean_mask(field, fields[2] < self.features) for field in fields]

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        self.features = len(state["keys"])
        # Unknown n-grams share one more column, whose IDF is 0. That is cheaper than dropping them.
        keys = np.append(state["keys"], hashing.NO_KEY)
        columns = tf.lookup.KeyValueTensorInitializer(keys, np.arange(len(keys), dtype=np.int32))
        self._columns = tf.lookup.StaticHashTable(columns, default_value=self.features)
        self._idf = tf.constant(np.append(state["idf"], 0), tf.float32)

    def _parts(self, texts: tf.Tensor) -> Iterator[tuple[list[Entries], tf.Tensor]]:
        """For words, then characters: TF-IDF for each n, and each row's factor to unit length."""
        count = tf.size(texts)
        for counted in self._count(texts):
            part = [self._weigh(found) for found in counted]
            squares = tf.add_n(
                [_row_sums(values * values, rows, count) for rows, _, values in part]
            )
            # A known n-gram gives at least 1, so the floor meets only empty rows.
            yield part, tf.math.rsqrt(tf.maximum(squares + self.damping, 1.0))

    def _count(self, texts: tf.Tensor) -> list[list[hashing.Counts]]:
        return _counter(tuple(self.word_sizes), tuple(self.character_sizes))(texts)

    def _weigh(self, found: hashing.Counts) -> Entries:
        columns = self._columns.lookup(found.keys)
        frequency = 1 + tf.math.log(tf.cast(found.counts, tf.float32))
        return Entries(found.rows, columns, frequency * tf.gather(self._idf, columns))


@functools.cache
def _counter(*sizes: Sizes) -> Callable[[tf.Tensor], list[list[hashing.Counts]]]:
    """Counting needs no vocabulary, so fitting, scoring and every fold can share one trace."""
    with tf.init_scope():
        return traced(functools.partial(_counts, *sizes))


def _counts(
    word_sizes: Sizes, character_sizes: Sizes, texts: tf.Tensor
) -> list[list[hashing.Counts]]:
    too_many = f"a batch may have {hashing.MAX_ROWS:,} texts or windows; send fewer"
    with tf.control_dependencies([tf.Assert(tf.size(texts) <= hashing.MAX_ROWS, [too_many])]):
        codes, rows = codepoints.decode(tf.identity(texts))
    starts, ends = codepoints.word_bounds(codes)
    codes = tf.cast(codes, tf.int64)
    words = hashing.word_hashes(codes, starts, ends)
    parts = [
        list(hashing.ngram_counts(words, tf.gather(rows, starts), word_sizes)),
        list(hashing.ngram_counts(codes, rows, character_sizes)),
    ]
    return [part for part in parts if part]


def _product(piece: Entries, weights: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return _row_sums(piece.values[:, None] * tf.gather(weights, piece.columns), piece.rows, count)


def _row_sums(values: tf.Tensor, rows: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Sums over ascending rows. This is several times as fast as `unsorted_segment_sum`."""
    sums = tf.math.segment_sum(values, rows)
    return tf.pad(sums, [[0, count - tf.shape(sums)[0]]] + [[0, 0]] * (len(values.shape) - 1))
