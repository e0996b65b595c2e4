"""Rows made from other rows, for what the corpora lack. Their labels follow from those rows'.

The hate corpora name some identities only to attack them, and their short texts are half hateful.
"""

import random
import re

import numpy as np

from mgel_tf.data.examples import Examples
from tools.built_in.label_maps import BENIGN, LABELS, examples
from tools.built_in.passages import SENTENCE_END
from tools.built_in.pseudo_labels import IDENTITIES

_AROUND = 2  # words on each side
_PLURAL = re.compile(rb"(?i)(?!trans$).*(?:s|men)")
_NOUN = re.compile(rb"(?!trans$).*(?:s|m[ae]n|ity)|boy|girl|jew|islam|foreigner")
_NEIGHBOUR_BYTES = 70
_READER = re.compile(rb"(?i)\b(?:you|your|yourself|u|ur)\b")
_PERSON = re.compile(
    rb"(?i)\b(?:(an?)|my|our|his|her|their|your|many|some|two|other) (?=(?:friend|guy|m[ae]n"
    rb"|wom[ae]n|person|people|folk|kid|child|boy|girl|lady|student|teacher|doctor|nurse|writer"
    rb"|artist|singer|player|fan|worker|neighbou?r|couple|family|parent|mother|father|mom|dad"
    rb"|brother|sister|son|daughter|wife|husband|cousin|uncle|aunt|boss|roommate|coworker)s?\b)"
)


def mentions(rows: Examples) -> Examples:
    """Each identity in benign rows, alone and with the few words around it.

    In a long text, an identity is one feature among hundreds. It is in a short one that a model
    would blame it.
    """
    found = []
    for text in benign_texts(rows):
        words = text.split()
        places = (at for at, word in enumerate(words) if IDENTITIES.search(word))
        found += [b" ".join(words[max(at - _AROUND, 0) : at + _AROUND + 1]) for at in places]
    return _benign(found + identities_in(found) * 10)


def swapped(rows: Examples, identities: list[bytes], copies: int) -> Examples:
    """The benign rows that name an identity, with any other in its place."""
    draw = random.Random(0)
    by_number = {p: [w for w in identities if bool(_PLURAL.fullmatch(w)) == p] for p in (0, 1)}

    def other(found: re.Match[bytes]) -> bytes:
        return draw.choice(by_number[bool(_PLURAL.fullmatch(found[0]))])

    naming = [text for text in benign_texts(rows) if IDENTITIES.search(text)]
    return _benign([IDENTITIES.sub(other, text) for text in naming * copies])


def described(rows: Examples, identities: list[bytes], copies: int) -> Examples:
    """The benign rows that speak of a person, who is given an identity: "my deaf teacher"."""
    draw, words = random.Random(0), [word for word in identities if not _NOUN.fullmatch(word)]

    def describe(found: re.Match[bytes]) -> bytes:
        word = draw.choice(words)
        article = b"an " if word[:1] in b"aeio" else b"a "
        return (article if found[1] else found[0]) + word + b" "

    speaking = [text for text in benign_texts(rows) if _PERSON.search(text)]
    return _benign([_PERSON.sub(describe, text, 1) for text in speaking * copies])


def addressed(rows: Examples) -> Examples:
    """Those that speak to the reader, as most written abuse does."""
    return rows.take(np.array([bool(_READER.search(text)) for text in rows.texts]))


def fragments(rows: Examples) -> Examples:
    """One to five words of each benign row."""
    draw, found = random.Random(0), []
    for words in filter(None, map(bytes.split, benign_texts(rows))):
        start = draw.randrange(len(words))
        found.append(b" ".join(words[start : start + draw.randint(1, 5)]))
    return _benign(found)


def sentences(rows: Examples) -> Examples:
    """Those of benign rows that have several, since each is also scored alone."""
    parted = (SENTENCE_END.split(text) for text in benign_texts(rows))
    return _benign([part for parts in parted if len(parts) > 1 for part in parts if part.strip()])


def among_civil(rows: Examples, civil: Examples) -> Examples:
    """Each row beside one to three civil sentences, which change none of its labels."""
    draw = random.Random(0)
    neighbours = [text for text in benign_texts(civil) if len(text) <= _NEIGHBOUR_BYTES]

    def set_among(text: bytes) -> bytes:
        parts = draw.sample(neighbours, draw.choice((1, 1, 2, 3)))
        parts.insert(draw.randint(0, len(parts)), text)
        return b" ".join(parts)

    return Examples(list(map(set_among, rows.texts)), LABELS, rows.targets)


def identities_in(texts: list[bytes]) -> list[bytes]:
    return sorted({word.lower() for text in texts for word in IDENTITIES.findall(text)})


def benign_texts(rows: Examples) -> list[bytes]:
    return list(rows.take(np.asarray((rows.targets < 0.05).all(axis=1))).texts)


def _benign(texts: list[bytes]) -> Examples:
    return examples((text, BENIGN) for text in texts)
