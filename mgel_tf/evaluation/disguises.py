"""Seeded ways to disguise a word's spelling."""

import random
import re
from collections.abc import Callable, Sequence

_WORD = re.compile(r"(?<![^\s\"(#])[A-Za-z]{4,}\b(?!:/)")  # not a mention or a link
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
