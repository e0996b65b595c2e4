"""From a config's [input] to a tokenizer and the embeddings that training starts from."""

from collections.abc import Sequence

import numpy as np

from mgel_tf.errors import InputError
from mgel_tf.featurizers import Characters, MultiHotBytes, Subwords, Words
from mgel_tf.featurizers.embedded import EmbeddedTokenizer
from mgel_tf.featurizers.tokens import FIRST_KNOWN, Tokenizer
from mgel_tf.models.sequence.config import InputSettings

EMBEDDINGS = "embeddings"


def make_tokenizer(settings: InputSettings) -> Words | Subwords | Characters | MultiHotBytes:
    size, lowercase = settings.max_tokens, settings.lowercase
    match settings.granularity:
        case "word":
            return Words(max_tokens=size, min_count=settings.min_count, lowercase=lowercase)
        case "subword":
            return Subwords(max_tokens=size, lowercase=lowercase)
        case "character":
            return Characters(max_tokens=size, lowercase=lowercase)
        case "byte":
            return MultiHotBytes(positions=settings.byte_positions, lowercase=lowercase)


def learn_input(
    settings: InputSettings, texts: Sequence[bytes], seed: int
) -> dict[str, np.ndarray]:
    """The tokenizer's state, and the first embeddings."""
    tokenizer = make_tokenizer(settings)
    tokenizer.adapt(texts)
    if not tokenizer.vocabulary:
        raise InputError("no token occurs often enough; add texts, or lower 'input.min_count'")
    vectors = _vectors(tokenizer, settings, texts, seed)
    vectors[:FIRST_KNOWN] = 0  # a token that training never meets then adds nothing
    # One scale, whatever their source, lets one learning rate serve.
    vectors *= settings.scale / max(vectors[vectors.any(axis=1)].std(), 1e-9)
    return {**tokenizer.get_state(), EMBEDDINGS: vectors}


def _vectors(
    tokenizer: Tokenizer, settings: InputSettings, texts: Sequence[bytes], seed: int
) -> np.ndarray:
    if not isinstance(tokenizer, EmbeddedTokenizer) or settings.vectors == "random":
        shape = tokenizer.id_count, settings.dimensions
        return np.random.RandomState(seed).standard_normal(shape).astype(np.float32)
    if settings.vectors_file:
        return tokenizer.read_vectors(settings.vectors_file)
    epochs = settings.word2vec_epochs
    vectors = tokenizer.train_vectors(texts, settings.dimensions, epochs=epochs, seed=seed)
    # On a small corpus they all point much the same way.
    return vectors - vectors[FIRST_KNOWN:].mean(axis=0)
