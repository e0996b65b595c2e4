"""What the normaliser learns from a corpus: its words, under the keys that their disguises have.

A model is passed around, so it keeps no rare word of its texts: that may be a name or an address.
"""

import importlib
import math
import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mgel_tf.featurizers.normalization.dictionary import word_list
from mgel_tf.featurizers.subwords import train_pieces

Pairs = dict[str, dict[str, str]]

_MOST_WORDS = 20_000
_LEAST_TEXTS, _LEAST_TEXTS_IF_UNLISTED = 3, 20
_LEAST_ABUSIVE_TEXTS, _LEAST_ABUSIVE_SHARE = 10, 0.65
# Each short word has neighbours that are names or foreign words, so few are worth the risk.
_MOST_WITH_TYPOS, _MOST_SHORT_WITH_TYPOS, _LONG = 1200, 700, 7
_WORD = re.compile(r"\b[a-z]{2,20}\b")
_SOUNDS = [("f", "ph"), ("ck", "k"), ("ck", "q"), ("ck", "cc"), ("c", "k"), ("s", "z"), ("u", "v")]
_SOUNDS += [("u", "oo"), ("i", "ee"), ("i", "l"), ("l", "i"), ("er", "a"), ("g", "q")]
_SOUNDS += [("d", "t"), ("t", "d")]
# People disguise these too, though most texts that have them are benign.
_ALARMING = ("die", "gay", "hate", "jew", "jews", "kill", "rape", "sex")


def learn(texts: Sequence[str], abusive: Sequence[bool]) -> tuple[Pairs, bytes]:
    """The tables and the segmenter, from texts in plain lower-case letters."""
    every, in_abuse, distinct = Counter[str](), Counter[str](), Counter[str]()
    seen = set()
    for text, is_abusive in zip(texts, abusive, strict=True):
        words = set(_WORD.findall(text))
        every.update(words)
        in_abuse.update(words if is_abusive else ())
        distinct.update(() if text in seen else words)
        seen.add(text)
    kept = _storable(every, distinct)
    share = {word: in_abuse[word] / every[word] for word in kept}
    usual = (word for word in kept if in_abuse[word] >= _LEAST_ABUSIVE_TEXTS)
    insults = [word for word in usual if share[word] >= _LEAST_ABUSIVE_SHARE]
    # A spelling that benign texts often have may be a word or a name.
    unseen = {
        typo: word
        for typo, word in _typos_of(insults)
        if every[typo] < _LEAST_ABUSIVE_TEXTS and in_abuse[typo] >= every[typo] * 2 / 3
    }
    # People star a word because it is abusive, so "wh*re" is not read as "where".
    starred = sorted(kept, key=lambda word: every[word] * share[word] ** 4)
    return _tables(kept, insults, starred, unseen), _segmenter(kept, every, every.total() + 2)


def from_format_2(pairs: Pairs, segmenter: bytes) -> tuple[Pairs, bytes]:
    """Its tables had rare words, and other typos. Its segmenter tells how often each word stood."""
    scores = {piece.piece: piece.score for piece in _proto(segmenter).pieces}
    total = math.exp(-scores["b"])  # a lone letter counts as one text
    every = {w: round(total * math.exp(score)) for w, score in scores.items() if _WORD.fullmatch(w)}
    kept = _storable(every, every)
    had_typos = set(pairs["slips"].values())
    insults = [word for word in kept if word in had_typos]
    unseen = {t: word for t, word in _typos_of(insults) if t in pairs["slips"] or t not in every}
    known = set(kept)
    starred = [*kept, *(word for word in pairs["starred"].values() if word in known)]
    return _tables(kept, insults, starred, unseen), _segmenter(kept, every, total)


def typos(word: str) -> Iterator[str]:
    """A letter doubled, dropped or swapped, another or an extra vowel, or a like sound."""
    for at, letter in enumerate(word):
        before, after = word[:at], word[at + 1 :]
        yield before + letter * 2 + after
        yield from (
            before + new + word[at + len(old) :] for old, new in _SOUNDS if word.startswith(old, at)
        )
        if before and after and len(word) > 4:
            yield before + after
        if before and after and len(word) > 3:
            yield before + after[0] + letter + after[1:]
        # Another last vowel is how many languages inflect.
        if letter in "aeiouy" and after and len(word) > 4:
            yield from (before + vowel + after for vowel in "aeiouy" if vowel != letter)
        if before and len(word) > 5:
            yield from (before + vowel + word[at:] for vowel in "aeiou")


def _storable(every: Mapping[str, int], distinct: Mapping[str, int]) -> list[str]:
    """Everyday English words, and others that many different texts have. The commonest is last."""
    listed = set(word_list("common"))
    usual = (
        word
        for word, count in every.items()
        if (count >= _LEAST_TEXTS if word in listed else distinct[word] >= _LEAST_TEXTS_IF_UNLISTED)
        and not re.search(r"(.)\1\1", word)
    )
    return sorted(usual, key=lambda word: (every[word], word))[-_MOST_WORDS:]


def _typos_of(insults: Sequence[str]) -> Iterator[tuple[str, str]]:
    commonest = set(insults[-_MOST_SHORT_WITH_TYPOS:])
    for word in insults[-_MOST_WITH_TYPOS:]:
        if word in commonest or len(word) >= _LONG:
            yield from ((typo, word) for typo in typos(word) if len(typo) > 3)


def _tables(
    words: Sequence[str], insults: Sequence[str], starred: Iterable[str], misspelt: dict[str, str]
) -> Pairs:
    """Where two words have one key, the later wins. A "1" in a key stands for "i" or "l"."""
    ones, stars = str.maketrans("il", "11"), str.maketrans("aeiou", "*****")
    return {
        "words": {key: word for word in words for key in (word, word.translate(ones))},
        "squeezed": {re.sub(r"(.)\1", r"\1", word): word for word in words},
        "starred": {key: word for word in insults for key in _censored(word)}
        | {word.translate(stars): word for word in starred},
        "abusive": {word: word for word in (*insults, *_ALARMING)},
        "typos": misspelt,
    }


def _censored(word: str) -> Iterator[str]:
    """With stars for one or two of its inner letters: "bi*ch", "f**k"."""
    for size in (1, 2) if len(word) > 3 else ():
        for at in range(1, len(word) - size):
            yield word[:at] + "*" * size + word[at + size :]


def _segmenter(words: Iterable[str], counts: Mapping[str, int], total: float) -> bytes:
    """A SentencePiece model whose pieces are words. It finds the spaces in "youareanidiot"."""
    model = _proto(train_pieces(["a"], 2))
    del model.pieces[2:]  # all but padding and unknown
    model.normalizer_spec.add_dummy_prefix = False
    letters = dict.fromkeys(string.ascii_lowercase, 1.0) | dict.fromkeys("aiu", 1 + total / 200)
    for word, count in (letters | {word: counts[word] for word in words}).items():
        model.pieces.add(piece=word, score=math.log(count / total))
    return bytes(model.SerializeToString())


def _proto(model: bytes) -> Any:
    protos = importlib.import_module("sentencepiece.sentencepiece_model_pb2")
    return protos.ModelProto.FromString(model)
