"""Seeded ways to vary texts: disguised spellings, and splices for a teacher to label."""

import random
import re
from collections.abc import Callable, Sequence

_WORD = re.compile(r"(?<![^\s\"(#])[A-Za-z]{4,}\b(?!:/)")  # not a mention or a link
_SCRAMBLED_WORDS = 0.3
_MOST_INSET = 3  # words
_STAND_INS = "aeiouyhkxz0134#%"
SPELLINGS: dict[str, Callable[[str], str]] = {
    "spaced": " ".join,
    "digits": lambda word: word.translate(str.maketrans("aeio", "4310")),
    "starred": lambda word: word[0] + re.sub("[aeiou]", "*", word[1:], count=1),
    "stretched": lambda word: re.sub("[aeiou]", lambda vowel: vowel[0] * 4, word, count=1),
    "swapped": lambda word: word[0] + word[2] + word[1] + word[3:],
    "look-alike": lambda word: word.translate(str.maketrans("aceiopsx", "асеіорѕх")),  # Cyrillic
    "accented": lambda word: word.translate(str.maketrans("aeiou", "áëïöü")),
    "invisible": "\u200b".join,
}


def disguised(texts: Sequence[str], kind: str, share: float) -> list[str]:
    """Respells a share of the words of four letters or more."""
    draw, spell = random.Random(0), SPELLINGS[kind]
    return [_WORD.sub(lambda w: spell(w[0]) if draw.random() < share else w[0], t) for t in texts]


def scrambled(texts: Sequence[bytes], share: float, seed: int) -> list[bytes]:
    """For training: in a share of the texts, some words are respelled, each in a way of its own."""
    draw = random.Random(seed)

    def respell(word: re.Match[str]) -> str:
        return _any_way(word[0], draw) if draw.random() < _SCRAMBLED_WORDS else word[0]

    def scramble(text: bytes) -> bytes:
        read = text.decode(errors="surrogateescape")
        return _WORD.sub(respell, read).encode(errors="surrogateescape")

    return [scramble(text) if draw.random() < share else text for text in texts]


def spliced(texts: Sequence[bytes], count: int, seed: int) -> list[bytes]:
    """New texts in the same idiom: one's beginning, a few words of another, and a third's end."""
    draw, worded = random.Random(seed), [text.split() for text in texts]

    def splice() -> bytes:
        first, second, third = draw.choices(worded, k=3)
        head, middle, tail = (draw.randint(0, len(own)) for own in (first, second, third))
        inset = second[middle : middle + draw.randint(0, _MOST_INSET)]
        return b" ".join(first[:head] + inset + third[tail:] or first)

    return [splice() for _ in range(count)]


def _any_way(word: str, draw: random.Random) -> str:
    at = draw.randrange(1, len(word) - 1)
    before, letter, after = word[:at], word[at], word[at + 1 :]
    if draw.random() < 0.25:
        return draw.choice(list(SPELLINGS.values()))(word)
    stand_in = draw.choice(("", "*", letter * 2, letter + " ", *draw.sample(_STAND_INS, 2)))
    return draw.choice(
        (
            *[before + stand_in + after] * 4,
            before + after[0] + letter + after[1:],
            word[0] + re.sub("[aeiou]", "", word[1:]),
            word + word[-1],
        )
    )
