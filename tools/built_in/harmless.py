"""Harmless rows made from other rows, for what the corpora lack. Their labels are derived.

The hate corpora name some identities only to attack them, and their short texts are half hateful.
"""

import random
import re

import numpy as np

from mgel_tf.data.examples import Examples
from tools.built_in.completing import IDENTITIES
from tools.built_in.label_maps import LABELS

_AROUND = 2  # words on each side
_ALONE = 200  # copies of each identity, however seldom the rows name it
_PLURAL = re.compile(rb"(?i).*(?:s|men)")


def mentions(rows: Examples) -> Examples:
    """Each identity in harmless rows, alone and with the few words around it.

    In a long text, an identity is one feature among hundreds. It is in a short one that a model
    would blame it.
    """
    found = []
    for text in _harmless(rows):
        words = text.split()
        places = (at for at, word in enumerate(words) if IDENTITIES.search(word))
        found += [b" ".join(words[max(at - _AROUND, 0) : at + _AROUND + 1]) for at in places]
    return _labelled(found + identities_in(found) * _ALONE)


def swapped(rows: Examples, identities: list[bytes]) -> Examples:
    """The harmless rows that name an identity, with any other in its place."""
    draw = random.Random(0)

    def other(found: re.Match[bytes]) -> bytes:
        plural = bool(_PLURAL.fullmatch(found[0]))
        return draw.choice([word for word in identities if bool(_PLURAL.fullmatch(word)) == plural])

    return _labelled([IDENTITIES.sub(other, t) for t in _harmless(rows) if IDENTITIES.search(t)])


def fragments(rows: Examples) -> Examples:
    """One to five words of each harmless row."""
    draw, found = random.Random(0), []
    for words in filter(None, map(bytes.split, _harmless(rows))):
        start = draw.randrange(len(words))
        found.append(b" ".join(words[start : start + draw.randint(1, 5)]))
    return _labelled(found)


def identities_in(texts: list[bytes]) -> list[bytes]:
    return sorted({word.lower() for text in texts for word in IDENTITIES.findall(text)})


def _harmless(rows: Examples) -> list[bytes]:
    return list(rows.take((rows.targets == 0).all(axis=1)).texts)


def _labelled(texts: list[bytes]) -> Examples:
    return Examples(texts, LABELS, np.zeros((len(texts), len(LABELS)), np.float32))
