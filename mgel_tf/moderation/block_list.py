"""Finds a community's blocked words through their disguises.

The normaliser cannot: it reads a disguise only as a word that its model has learned. The rule is
the same, though. A real word or name is never taken for the disguise of another.
"""

import functools
import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, product

import regex

from mgel_tf.moderation import lexicon
from mgel_tf.moderation.phrases import Phrases, tokens_of
from mgel_tf.text import without_endless_marks

_STAND_INS = {"a": "4@", "b": "8", "e": "3€", "g": "69", "i": "1l!|", "o": "0", "s": "5$"}
_STAND_INS |= {"t": "7+", "u": "v"}
_TO_LETTER = str.maketrans({sign: own for own, signs in _STAND_INS.items() for sign in signs})
_MARKUP = re.compile(r"</?(?:[bisu]|em|strong|span|font|wbr)\b[^<>]{0,200}>|\[/?[bisu]\]|~~|`|\|\|")
_ENTITY = re.compile(r"&#?\w{1,30};")
_EMPHASIS = re.compile(r"\*\*([^\W_]+)\*\*")
_UNSEEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\x00-\x08\x0e-\x1b\x7f]+")
_ACCENTS = re.compile("[\u0300-\u036f\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]+")
_SIGN = r"(?:[^\W_]|[@$€!|+])"
_SPACED = re.compile(rf"(?<![^\W_]){_SIGN}(?:[\s._*/,~-]{{1,3}}{_SIGN}(?![^\W_])){{2,}}")
_LONE_SIGNS = re.compile(r"[\s._*/,~-][^\s.][\s._*/,~-]{1,3}[^\s.](?![^\W_])")  # a quicker test
_GAPS = re.compile(r"[\s._*/,~-]+")
_BREAKS = re.compile(r"[._*/~^-]+")
_WORD = regex.compile(r"[\w@$€][\w@$€!|+*./~^-]*(?<=[\w$@])(?:'t\b)?|\w")
_PART = re.compile(r"[^._/~^-]+")
_EITHER = re.compile(r"[@!|+*]+")
_REPEAT = re.compile(r"(.)(?=\1)")
_ONE_ACCENT = re.compile("[a-z]*[\u00e0-\u024f][a-z]*")
_LONGEST = 200  # no longer token is read for a disguise
_LONG = 5  # a word this long is found anywhere among spaced-out letters
_KEPT_CHUNKS, _KEPT_LENGTH = 1 << 16, 32

Tokens = tuple[str, ...]


class BlockList:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)

    def find(self, text: str) -> str | None:
        """A blocked word that the text has, as the list spells it."""
        return self._index.find(text) if self.words else None

    @functools.cached_property
    def _index(self) -> "_Index":
        return _Index(self.words)

    def __reduce__(self) -> tuple[type, tuple[Tokens]]:
        return type(self), (self.words,)


class _Index:
    def __init__(self, entries: Iterable[str]) -> None:
        phrases = [(tokens, entry) for entry in entries for tokens in _spellings(entry)]
        self._phrases = Phrases(phrases)
        self._alone = {tokens[0]: entry for tokens, entry in phrases if len(tokens) == 1}
        self._words = dict.fromkeys(chain(self._alone, *(tokens for tokens, _ in phrases)))
        self._by_letters: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._by_start: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._by_ends: dict[tuple[str, str, int], list[str]] = defaultdict(list)
        for word in self._words:
            self._by_letters[_letters(word)].append((skeleton := _skeleton(word), word))
            self._by_ends[word[0], word[-1], len(word)].append(word)
            if word in self._alone and len(word) >= _LONG:
                self._by_start[skeleton[:3]].append((skeleton, word))
        self._kept = functools.lru_cache(_KEPT_CHUNKS)(self._readings)

    def find(self, text: str) -> str | None:
        """Looks among its tokens as written, then as they are meant, then among spaced letters."""
        plain = _plain(text)
        for reading in dict.fromkeys([plain, _without_markup(plain)]):
            written: list[str] = []
            meant: list[str] = []
            for chunk in reading.split():
                own, read = (self._kept if len(chunk) <= _KEPT_LENGTH else self._readings)(chunk)
                written += own
                meant += read
            for tokens in (written, meant) if written != meant else (written,):
                for _, _, entry in self._phrases.find(tokens):
                    return entry
        for run in _SPACED.findall(plain) if _LONE_SIGNS.search(plain) else ():
            for letters in dict.fromkeys([run, *run.split("  ")]):
                for word in self._spelt_out(_GAPS.sub("", letters)):
                    return self._alone[word]
        return None

    def _readings(self, chunk: str) -> tuple[Tokens, Tokens]:
        """The tokens of what stands between two spaces: as written, and as meant."""
        word = chunk.rstrip(".,")
        if word.isascii() and word.isalpha():
            return (word, *chunk[len(word) :]), (self._read(word) or word, *chunk[len(word) :])
        written = tuple(tokens_of(chunk))
        meant = [word for token in _WORD.findall(chunk) for word in self._meant(token)]
        ends_clause = chunk[-1] in ".,;:!?"
        return written, (*meant, *chunk[-1] * ends_clause)

    def _meant(self, token: str) -> list[str]:
        if word := self._read(token) or self._unstarred(token):
            return [word]
        if token.isalnum():
            return [token]
        parts = _BREAKS.split(token)
        # "pen-is" and "who.re" are two words each.
        apart = all(len(part) > 1 and lexicon.is_common(part) for part in parts)
        if len(parts) > 1 and not apart and (word := self._read("".join(parts))):
            return [word]
        return [word for part in _PART.findall(token) for word in self._in_part(part)]

    def _in_part(self, part: str) -> list[str]:
        """A sign may be a letter, or stand between two words, as in "tw1t!you"."""
        if word := self._read(part) or self._unstarred(part):
            return [word]
        return [self._read(piece) or piece for piece in _EITHER.split(part) if piece]

    def _read(self, token: str) -> str | None:
        """The listed word that a token is, or is a disguise of."""
        if token in self._words:
            return token
        for own, word in (
            self._by_letters.get(_letters(token), ()) if len(token) <= _LONGEST else ()
        ):
            if own == _skeleton(token) and _could_spell(token, word) and not lexicon.is_real(token):
                return word
        return None

    def _unstarred(self, token: str) -> str | None:
        """Stars may stand for up to half of a word's letters, but not for its first or last."""
        if "*" not in token or token.count("*") > len(token) / 2:
            return None
        for word in self._by_ends.get((token[0], token[-1], len(token)), ()):
            pairs = zip(token.translate(_TO_LETTER), word.translate(_TO_LETTER), strict=True)
            if all(sign in ("*", letter) for sign, letter in pairs):
                return word
        return None

    def _spelt_out(self, letters: str) -> Iterator[str]:
        """A run may take in words of one letter, as "u r a t w i t" does."""
        real = lexicon.is_real(letters)
        starts = [at for at in range(1 if real else 4) if not letters[:at].strip("aiur")]
        ends = [None, -1] if letters.endswith(tuple("aius!")) and not real else [None]
        for start, end in product(starts, ends):
            if (word := self._read(letters[start:end])) and word in self._alone:
                yield word
        whole = "" if real or letters.isdigit() else _skeleton(letters)
        for at in range(len(whole)):
            for skeleton, word in self._by_start.get(whole[at : at + 3], ()):
                if whole.startswith(skeleton, at) and len(letters) > len(word):
                    yield word


def _plain(text: str) -> str:
    text = _ENTITY.sub(lambda found: html.unescape(found[0]), text) if "&" in text else text
    if text.isascii() and text.isprintable():
        return text.lower()
    text = _UNSEEN.sub("", text)
    if not text.isascii():
        decorated, _ = lexicon.letter_tables()
        text = unicodedata.normalize("NFKC", without_endless_marks(text)).translate(decorated)
    return text.casefold()


def _without_markup(text: str) -> str:
    if not any(mark in text for mark in "<[~`|*"):
        return text
    return _MARKUP.sub("", _EMPHASIS.sub(r"\1", text) if "**" in text else text)


def _spellings(entry: str) -> Iterator[Tokens]:
    """Its tokens; and if it is only words, those without their hyphens, and run together."""
    if tokens := tuple(tokens_of(_plain(entry))):
        yield tokens
    words = tuple(token for token in tokens if token not in "-_")
    if len(words) > 1 and all(word.isalnum() for word in words):
        yield words
        if not lexicon.is_real(joined := "".join(words)):
            yield (joined,)


def _latin(word: str) -> str:
    if word.isascii():
        return word
    _, look_alikes = lexicon.letter_tables()
    return _ACCENTS.sub("", unicodedata.normalize("NFD", word)).translate(look_alikes)


def _skeleton(word: str) -> str:
    """What a word shares with its disguises."""
    return _REPEAT.sub("", _latin(word).translate(_TO_LETTER))


def _letters(word: str) -> str:
    """Each of the skeleton's letters once, which is quicker to find."""
    return "".join(dict.fromkeys(_latin(word).translate(_TO_LETTER)))


def _could_spell(token: str, word: str) -> bool:
    """For two with one skeleton: letters may be stretched, but a word's digits are its own."""
    if not any(map(str.isalpha, token)) or any(c.isdigit() and c not in token for c in word):
        return False
    if len(token) < _LONG and token.isalpha() and _has_latin(token) != _has_latin(word):
        return False  # "сор" is Russian
    if len(token) < 4 and _ONE_ACCENT.fullmatch(token):
        return False  # "año" is Spanish
    runs = (groupby(_latin(each).translate(_TO_LETTER)) for each in (token, word))
    return all(len([*own]) >= len([*its]) for (_, own), (_, its) in zip(*runs, strict=True))


def _has_latin(word: str) -> bool:
    return any(letter < "\u0370" for letter in word)
