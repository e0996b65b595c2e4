"""Words and subwords start from learned vectors: word2vec on the corpus, or a user's file."""

import gzip
import logging
import os
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.featurizers.base import string_batches, traced
from mgel_tf.featurizers.tokens import FIRST_KNOWN, Tokenizer

log = logging.getLogger(__name__)


class EmbeddedTokenizer(Tokenizer):
    """Both methods return weights for `keras.layers.Embedding`, float32 [id_count, dimensions].

    Padding, the unknown token and tokens without a vector are zeros.
    """

    def train_vectors(
        self, texts: Iterable[Any], dimensions: int = 100, *, epochs: int = 5, seed: int = 0
    ) -> np.ndarray:
        """Trains skip-gram word2vec on the texts' tokens."""
        from gensim.models import Word2Vec

        self.require_state()
        ids = traced(self.ragged_ids)
        tokens = np.array([None] * FIRST_KNOWN + list(self.vocabulary), object)
        sentences = [
            tokens[row[row >= FIRST_KNOWN]].tolist()
            for batch in string_batches(texts, "Tokenizing")
            for row in ids(tf.constant(batch)).numpy()
        ]
        if not any(sentences):
            return np.zeros((self.id_count, dimensions), np.float32)
        # With one worker, a seed always gives the same vectors.
        settings = {"sg": 1, "min_count": 1, "workers": 1, "epochs": epochs, "seed": seed}
        vectors = Word2Vec(sentences, vector_size=dimensions, **settings).wv
        return self._arranged(vectors, vectors.key_to_index)

    def read_vectors(self, path: str | os.PathLike[str]) -> np.ndarray:
        """Reads a GloVe or word2vec file: text, or binary if it ends in .bin; either gzipped."""
        self.require_state()
        vectors = _load(os.path.abspath(path))
        rows = vectors.key_to_index
        if self.lowercase:  # a word's own spelling wins, and then its most frequent one
            folded = {unicodedata.normalize("NFKC", k).casefold(): rows[k] for k in reversed(rows)}
            rows = folded | rows
        found = sum(token in rows for token in self.vocabulary)
        if not found:
            raise InputError(
                f"{path} has none of the vocabulary's tokens; is it for this language?"
            )
        log.info("%s has vectors for %d of the %d tokens", path, found, len(self.vocabulary))
        return self._arranged(vectors, rows)

    def _arranged(self, vectors: Any, rows: dict[str, int]) -> np.ndarray:
        table = np.zeros((self.id_count, vectors.vector_size), np.float32)
        for number, token in enumerate(self.vocabulary, FIRST_KNOWN):
            if token in rows:
                table[number] = vectors.vectors[rows[token]]
        return table


def with_plain_spaces(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(texts, r"[\pZ\p{Cc}]+", " ")


def _load(path: str) -> Any:
    from gensim.models import KeyedVectors

    opener: Any = gzip.open if path.endswith(".gz") else open
    try:
        with opener(path, "rb") as stream:
            first = stream.readline(100).split()
        if not first or first[0].startswith(b"PK\3\4"):
            raise ValueError("it is a zip archive, to be unpacked" if first else "it is empty")
        vectors = KeyedVectors.load_word2vec_format(
            path,
            binary=path.removesuffix(".gz").endswith(".bin"),
            no_header=not (len(first) == 2 and all(map(bytes.isdigit, first))),  # GloVe has none
        )
        if not vectors.vector_size or not np.isfinite(vectors.vectors).all():
            raise ValueError("it must have finite numbers")
    except (OSError, EOFError, ValueError, TypeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"cannot read {path} as GloVe or word2vec vectors ({cause}); every line is a word and"
            " equally many numbers, with single spaces, and a binary file ends in .bin"
        ) from error
    return vectors
