"""Finds listed words and phrases as whole words, in a time that does not grow with the list."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count
from typing import Any

import regex

from mgel_tf.text import UNSPACED

# In a script without spaces, each character is a token.
_TOKEN = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+(?:['’][tT]\b)?|\S", regex.V1)
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]+(?:'[tT]\b)?|\S")  # the same, and four times as quick
_END = ""


def tokens_of(text: str) -> list[str]:
    """Words, and each other sign by itself. "don't" is one word, but "Sam's" has "Sam" in it."""
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


class Phrases:
    """A trie of tokens. Each phrase has a name, which is how its owner wrote it."""

    def __init__(self, phrases: Iterable[tuple[Sequence[str], str]]) -> None:
        self._root: dict[str, Any] = {}
        for tokens, name in phrases:
            node = self._root
            for token in tokens:
                node = node.setdefault(token, {})
            node.setdefault(_END, name)

    def find(self, tokens: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """Each match's first token, its end and its name."""
        for start in compress(count(), map(self._root.__contains__, tokens)):
            node, end = self._root.get(tokens[start]), start + 1
            while node:
                if _END in node:
                    yield start, end, node[_END]
                node, end = node.get(tokens[end]) if end < len(tokens) else None, end + 1


class AllowList:
    """Words that do not count, as they are written but for their case. A disguised one counts."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._phrases = Phrases((tokens_of(_folded(word)), word) for word in self.words)

    def blanked(self, text: str, filler: str = " ") -> str:
        """With a filler for each character of those words, so that all others keep their place."""
        found = list(self._phrases.find(tokens_of(_folded(text)))) if self.words else []
        if not found:
            return text
        places = list((_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(_folded(text)))
        characters = list(text)
        for first, end, _ in found:
            start, stop = places[first].start(), places[end - 1].end()
            characters[start:stop] = filler * (stop - start)
        return "".join(characters)


def _folded(text: str) -> str:
    """Of the same length. "İ" alone has a longer lower case."""
    return text.replace("İ", "i").replace("’", "'").lower()
