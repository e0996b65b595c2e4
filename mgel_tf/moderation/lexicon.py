"""The normaliser's word lists and letters, for plain Python. Each is read at its first use."""

import functools

import numpy as np


def is_common(word: str) -> bool:
    """Whether a lower-case word is everyday English."""
    return word in _common()


def is_real(word: str) -> bool:
    """Whether it is any listed word or name, in any language."""
    if is_common(word):
        return True
    hashes, own = _rare(), hash(word)
    return bool(hashes[hashes.searchsorted(own) % len(hashes)] == own)


@functools.cache
def letter_tables() -> tuple[dict[int, str], dict[int, str]]:
    """For `str.translate`: decorated letters, and then accented or look-alike ones, to Latin."""
    from mgel_tf.featurizers.normalization.letters import letter_pairs

    pairs = letter_pairs({})
    return str.maketrans(pairs["symbols"]), str.maketrans(pairs["letters"])


@functools.cache
def _common() -> frozenset[str]:
    return frozenset(_word_list("common"))


@functools.cache
def _rare() -> np.ndarray:
    """As sorted hashes, which take a tenth of a set's memory."""
    return np.sort(np.fromiter(map(hash, _word_list("rare")), np.int64))


def _word_list(name: str) -> list[str]:
    from mgel_tf.featurizers.normalization.dictionary import word_list

    return word_list(name)
