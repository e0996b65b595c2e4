"""A text's language, when there is no doubt about it. py3langid does the identifying.

Alone, it takes slang, typos and names for one small language or another. So a text also needs
several words, most of which are not English ones, and a clear lead for a few related languages.
"""

import functools
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import regex

from mgel_tf.errors import InputError, quoted
from mgel_tf.moderation import lexicon
from mgel_tf.text import Text, decode_all

_READ = 1000  # characters: more would tell no more
_NOT_PROSE = regex.compile(r"https?://\S+|www\.\S+|[@#]\w+|<[^<>]*>|&#?\w+;")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\p{N}']*")
_STRETCH = regex.compile(r"(.{1,3}?)\1{2,}")
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{Common}\p{Inherited}]")
_LOOK_ALIKES = regex.compile(r"[a-z][\p{Cyrillic}\p{Greek}]|[\p{Cyrillic}\p{Greek}][a-z]")
_LEAST_WORDS, _LEAST_LETTERS = 4, 4  # in the Latin script, and in another
_MOSTLY, _LEAD, _UNLIKELY = 0.7, 0.7, 0.001
_FAVOUR = 4  # how many times likelier an expected language is, before the text is read
# A variety counts as its language, and "zxx" is no language at all.
_VARIETIES = {"pcm": "en", "yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "nn": "no"}
_VARIETIES |= {"nb": "no", "uzs": "uz", "hbo": "he", "grc": "el"}


def code_of(tag: str) -> str:
    """The "en" of "en-GB"."""
    code = tag.replace("_", "-").partition("-")[0].strip().lower()
    return _VARIETIES.get(code, code)


def known() -> frozenset[str]:
    """The codes that can be told: ISO 639-1, or else 639-3."""
    return frozenset(map(code_of, _identifier().labels)) - {"zxx"}


def require_known(tags: Collection[str]) -> None:
    """A wrong code, such as "jp", would make every text in that language a foreign one."""
    for tag in (tag for tag in tags if code_of(tag) not in known()):
        raise InputError(
            f"config key 'languages' has the unknown language {quoted(tag)}; write its ISO 639"
            ' code, such as "en"'
        )


def unserved(texts: Iterable[Text], served: Collection[str]) -> list[str | None]:
    """Each text's language, if it is surely none that a model serves. With none, it serves any."""
    codes = set(map(code_of, served))
    return [foreign(text, codes) if codes else None for text in decode_all(texts)]


def detect(text: str, expected: Collection[str] = ()) -> str | None:
    """The text's language. None if it is too short, too mixed or too misspelt to tell.

    An `expected` one wins a close call, as between Indonesian and Malay.
    """
    return foreign(text, (), expected)


def foreign(text: str, languages: Collection[str], expected: Collection[str] = ()) -> str | None:
    """The same, but None too unless it is surely none of `languages`."""
    words, latin = _evidence(text)
    if not words:
        return None
    english = latin and sum(map(_is_english, words)) > _MOSTLY * len(words)
    if english and "en" in languages:  # most posts end here, and cost little
        return None
    chances = Counter[Any]()
    for label, chance in _identifier().rank(" ".join(words)):
        chances[_VARIETIES.get(label, label)] += chance
    leaders = chances.most_common(3)
    best = max(leaders, key=lambda own: own[1] * (_FAVOUR if own[0] in expected else 1))[0]
    unclear = latin and sum(chance for _, chance in leaders) < _LEAD
    doubted = set(languages) if best == "en" else {*languages, "en"}
    if best == "zxx" or unclear or sum(chances[own] for own in doubted) >= _UNLIKELY:
        return None
    return None if english and best != "en" else best


def _evidence(text: str) -> tuple[list[str], bool]:
    """The words to go by, if there are enough, and whether they are in the Latin script."""
    prose = _NOT_PROSE.sub(" ", unicodedata.normalize("NFKC", text[:_READ])).replace("’", "'")
    written = _WORD.findall(_STRETCH.sub(r"\1\1", prose))
    words = list(dict.fromkeys(map(str.lower, written)))  # a chant is no evidence
    if not prose.isascii():
        if sum(bool(_LOOK_ALIKES.search(word)) for word in words) > len(words) / 4:
            return [], True
        other = dict.fromkeys(word for word in words if _OTHER_SCRIPT.search(word))
        letters = sum(len(word) for word in other if len(word) > 1)  # faces have lone letters
        if letters >= max(_LEAST_LETTERS, sum(map(len, words)) / 2):
            return words, False
        words = [word for word in words if word not in other]
    names = sum(map(str.istitle, written)) > _MOSTLY * len(written)
    return [] if names or len(words) < _LEAST_WORDS else words, True


def _is_english(word: str) -> bool:
    return len(word) < 2 or lexicon.is_common(word.partition("'")[0])


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
