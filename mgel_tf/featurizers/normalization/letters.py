"""Turns look-alike, accented and decorated letters into plain ones, and emoji into names."""

import json
import re
import unicodedata
from collections.abc import Mapping

import tensorflow as tf
import tensorflow_text as tf_text

from mgel_tf.featurizers.normalization.respelling import first_found, replaced, respelled
from mgel_tf.featurizers.tweets import emoji_names

# Cyrillic, Greek and Armenian, above what each passes for.
_LOOK_ALIKES = dict(
    zip(
        "АВЕЁЅІЇЈКМНОРСТУХавеёѕіїјкмнорстухьпгһԁԛԝӏΑΒΕΖΗΙΚΜΝΟΡΤΥΧαβγεηικνορςτυχωϲօսոհց",
        "abeesiijkmhopctyxabeesiijkmhopctyxbnrhdqwlabezhikmnoptyxabyenikvopctuxwcounhg",
        strict=True,
    )
)
_LIKE = f"[{''.join(_LOOK_ALIKES)}]"
_EITHER = f"[A-Za-z0-9{''.join(_LOOK_ALIKES)}]"
_MIXED_WORD = f"{_EITHER}*(?:[A-Za-z]{_LIKE}|{_LIKE}[A-Za-z]){_EITHER}*"
_UNLIKE = rf"(?s).*[^\x00-\x{{36F}}\x{{590}}-\x{{10FFFF}}{''.join(_LOOK_ALIKES)}].*"
_LATIN_NAME = re.compile(
    r"(?:LATIN|NEGATIVE \w+ LATIN|REGIONAL INDICATOR SYMBOL) (?:SMALL |CAPITAL )?LETTER"
    r" (?:SMALL CAPITAL |DOTLESS |SCRIPT |OPEN )?([A-Z])(?: WITH .*)?"
)
_PUNCTUATION = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": " - ", "—": " - ", "ɑ": "a"}
_UNSEEN = (
    r"[\p{Cf}\x{300}-\x{36F}\x{489}\x{1AB0}-\x{1AFF}\x{1DC0}-\x{1DFF}\x{20D0}-\x{20FF}\x{115F}"
    r"\x{1160}\x{17B4}\x{17B5}\x{180B}-\x{180F}\x{FE00}-\x{FE0F}\x{E0000}-\x{E0FFF}"
    r"\x{1F3FB}-\x{1F3FF}\x{3164}\x{FFA0}]+"
)
_ENDLESS_MARKS = (r"([\pM\x{FF9E}\x{FF9F}]{4})[\pM\x{FF9E}\x{FF9F}]+", r"\1")  # slow to sort
_BLANK = r"[\x{85}\x{2028}\x{2029}\x{2800}]"
_NOT_ASCII = r"[^\x00-\x7F]"
_FLAG = r"[\x{1F1E6}-\x{1F1FF}]{2}"
_FLAG_LETTER = r"[\x{1F1E6}-\x{1F1FF}]"


def letter_pairs() -> dict[str, dict[str, str]]:
    """The "look_alikes", which depend on their word, and the "symbols", which do not."""
    names = json.loads(emoji_names()["names"].tobytes())
    symbols = {symbol: f" {name} " for symbol, name in names.items()}
    for code in (*range(0xC0, 0x2C80), *range(0xA720, 0xA800), *range(0x1F100, 0x1F200)):
        if named := _LATIN_NAME.fullmatch(unicodedata.name(chr(code), "")):
            symbols[chr(code)] = named[1].lower()
    return {"look_alikes": _LOOK_ALIKES, "symbols": symbols | _PUNCTUATION}


def plain_letters(texts: tf.Tensor, tables: Mapping[str, tf.lookup.StaticHashTable]) -> tf.Tensor:
    """In lower case. A text that is really Russian or Greek keeps its words."""

    def latin(words: tf.Tensor) -> tf.Tensor:
        return respelled(words, _LIKE, tables["look_alikes"].lookup)

    def named(found: tf.Tensor) -> tf.Tensor:
        return first_found(tables["symbols"].lookup(found), found)

    composed = tf_text.normalize_utf8(replaced(texts, [(_UNSEEN, ""), _ENDLESS_MARKS]), "NFKC")
    seen = replaced(composed, [(_UNSEEN, ""), (_BLANK, " ")])
    foreign = tf.strings.regex_full_match(seen, _UNLIKE)
    unmasked = tf.where(foreign, respelled(seen, _MIXED_WORD, latin), latin(seen))
    plain = respelled(unmasked, f"{_FLAG}|{_NOT_ASCII}", named)
    # What is left of these spells a word, and no country.
    return tf_text.case_fold_utf8(respelled(plain, _FLAG_LETTER, named))
