"""What the normaliser learns from a corpus: its words, under the keys that their disguises have."""

import importlib
import math
import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mgel_tf.featurizers.subwords import train_pieces

_MOST_WORDS, _LEAST_TEXTS = 20_000, 3
_MOST_RUDE_WORDS, _LEAST_RUDE_TEXTS, _LEAST_RUDE_SHARE = 1200, 10, 0.65
_WORD = re.compile(r"\b[a-z]{2,20}\b")
_SOUNDS = [("f", "ph"), ("ck", "k"), ("ck", "q"), ("ck", "cc"), ("c", "k"), ("s", "z"), ("u", "v")]
_SOUNDS += [("u", "oo"), ("i", "ee"), ("i", "l"), ("l", "i"), ("er", "a"), ("g", "q")]


class WordCounts:
    """How many texts have each word, and how many of those are abusive."""

    def __init__(self, texts: Sequence[str], abusive: Sequence[bool]) -> None:
        self.every: Counter[str] = Counter()
        self.rude: Counter[str] = Counter()
        for text, is_abusive in zip(texts, abusive, strict=True):
            words = set(_WORD.findall(text))
            self.every.update(words)
            self.rude.update(words if is_abusive else ())
        usual = (w for w, n in self.every.items() if n >= _LEAST_TEXTS and not _is_stretched(w))
        self.common = sorted(usual, key=lambda word: (self.every[word], word))[-_MOST_WORDS:]

    def share(self, word: str) -> float:
        return self.rude[word] / self.every[word]

    def pairs(self) -> dict[str, dict[str, str]]:
        """Where two words have one key, the commoner wins.

        But people star a word because it is rude, so "wh*re" is not read as "where".
        """
        by_rudeness = sorted(self.common, key=lambda word: self.every[word] * self.share(word) ** 4)
        return {
            "words": {word.replace("l", "i"): word for word in self.common},
            "squeezed": {re.sub(r"(.)\1+", r"\1", w.replace("l", "i")): w for w in self.common},
            "starred": {re.sub("[aeiou]", "*", word): word for word in by_rudeness},
            "slips": self._slips(),
        }

    def parting_model(self) -> np.ndarray:
        """A SentencePiece model whose pieces are words. It finds the spaces in "youareanidiot"."""
        protos: Any = importlib.import_module("sentencepiece.sentencepiece_model_pb2")
        model, total = protos.ModelProto.FromString(train_pieces(["a"], 2)), self.every.total() + 2
        del model.pieces[2:]  # all but padding and unknown
        model.normalizer_spec.add_dummy_prefix = False
        letters = dict.fromkeys(string.ascii_lowercase, 1.0) | dict.fromkeys("aiu", 1 + total / 200)
        for word, count in (letters | {word: self.every[word] for word in self.common}).items():
            model.pieces.add(piece=word, score=math.log(count / total))
        return np.frombuffer(model.SerializeToString(), np.uint8)

    def _slips(self) -> dict[str, str]:
        """Misspellings of rude words. One that any harmless text has may be a word or a name."""
        rude = [
            word
            for word in self.common
            if self.rude[word] >= _LEAST_RUDE_TEXTS and self.share(word) >= _LEAST_RUDE_SHARE
        ]
        return {
            slip: word
            for word in rude[-_MOST_RUDE_WORDS:]
            for slip in slips(word)
            if len(slip) > 3 and self.every[slip] == self.rude[slip] < _LEAST_RUDE_TEXTS
        }


def slips(word: str) -> Iterator[str]:
    """A letter doubled, dropped or swapped with the next, another vowel, or a like sound."""
    for at, letter in enumerate(word):
        before, after = word[:at], word[at + 1 :]
        yield before + letter * 2 + after
        yield from (
            before + new + word[at + len(old) :] for old, new in _SOUNDS if word.startswith(old, at)
        )
        if before and after and len(word) > 4:
            yield before + after
            yield before + after[0] + letter + after[1:]
        if letter in "aeiouy" and len(word) > 4:
            yield from (before + vowel + after for vowel in "aeiouy" if vowel != letter)


def _is_stretched(word: str) -> bool:
    return bool(re.search(r"(.)\1\1", word))
