"""Carries the weights of a normalised text's words back to the words that were written."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from mgel_tf.explain.explanations import Window

_ABSENT = 1e-3  # the claim of a piece that left no trace, such as a tag's


def carried_back(plain: Window, weights: np.ndarray, each: Sequence[str]) -> np.ndarray:
    """[written words, labels], with the same sums as `weights`, [plain words, labels].

    `each` has every written word as it is normalised alone.
    """
    found = np.zeros((len(each), weights.shape[1]))
    pieces = [(n, piece) for n, word in enumerate(each) for piece in Window(word, 0).words or [""]]
    owners, written = np.array([n for n, _ in pieces], int), [piece for _, piece in pieces]
    for kind, first, last, start, end in SequenceMatcher(None, written, plain.words).get_opcodes():
        if kind == "equal":
            np.add.at(found, owners[first:last], weights[start:end])
        elif start < end and pieces:
            block = slice(min(first, len(pieces) - 1), max(last, first + 1))
            became = "".join(plain.words[start:end])
            claims = np.array([len(p) if p and p in became else _ABSENT for p in written[block]])
            total = weights[start:end].sum(axis=0)
            np.add.at(found, owners[block], np.outer(claims / claims.sum(), total))
    return found
