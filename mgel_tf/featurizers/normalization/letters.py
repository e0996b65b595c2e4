"""Turns decorated letters into plain ones, and emoji into names.

Accents and look-alike letters are some language's own, so they go only where they are a disguise.
"""

import json
import re
import unicodedata
from dataclasses import dataclass

import tensorflow as tf
import tensorflow_text as tf_text

from mgel_tf.featurizers.normalization.dictionary import Dictionary
from mgel_tf.featurizers.normalization.respelling import (
    Tables,
    contains,
    count_in_row,
    count_so_far,
    first_found,
    is_in,
    matches,
    replaced,
    respelled,
    respelled_by_row,
)
from mgel_tf.featurizers.tweets import emoji_names

# For use inside brackets: Latin letters beyond ASCII, and their accents.
ACCENTED = r"\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{2AF}\x{300}-\x{36F}\x{1E00}-\x{1EFF}"
# Words that tell an English text, since hardly another language has them.
ENGLISH = (
    r"(?i)\b(?:the[my]?|you|your|and|this|that|with|what|who|why|how|she|his|its?|off|such|just"
    r"|up|out|would|i am|i'm|[a-z]+n't|(?:is|was|are) an?)\b"
)
# Cyrillic, Greek and Armenian, above what each passes for.
_LOOK_ALIKES = dict(
    zip(
        "АВЕЁЅІЇЈКМНОРСТУХавеёѕіїјкмнорстухьпгһԁԛԝӏΑΒΕΖΗΙΚΜΝΟΡΤΥΧαβγεηικνορςτυχωϲօսոհց",
        "abeesiijkmhopctyxabeesiijkmhopctyxbnrhdqwlabezhikmnoptyxabyenikvopctuxwcounhg",
        strict=True,
    )
)
_LIKE = "".join(_LOOK_ALIKES)
_ALPHABETS = r"\x{370}-\x{58F}\x{1F00}-\x{1FFF}"
_BEYOND_ASCII = rf"{ACCENTED}{_ALPHABETS}\x{{2C60}}-\x{{2C7F}}\x{{A720}}-\x{{A7FF}}"
_WORD = f"[A-Za-z0-9]*[{_BEYOND_ASCII}][A-Za-z0-9{_BEYOND_ASCII}]*"
_MIXED = f"[A-Za-z{ACCENTED}].*[{_LIKE}]|[{_LIKE}].*[A-Za-z{ACCENTED}]"
_CYRILLIC_IN_LATIN = r"[A-Za-z].*\p{Cyrillic}.*[A-Za-z]|\p{Cyrillic}[A-Za-z]{2}"
_LATIN_NAME = re.compile(
    r"(?:LATIN|NEGATIVE \w+ LATIN|REGIONAL INDICATOR SYMBOL) (?:SMALL |CAPITAL )?LETTER"
    r" (?:SMALL CAPITAL |DOTLESS |SCRIPT |OPEN )?([A-Z])(?: WITH .*)?"
)
_OF_A_LANGUAGE = re.compile(r"LATIN .*(?:WITH|DOTLESS|OPEN) ")
_PUNCTUATION = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": " - ", "—": " - ", "ɑ": "a"}
# Invisible characters, skin tones, and the marks that strike through, underline or enclose.
_UNSEEN = (
    r"[\p{Cf}\x{305}\x{332}-\x{338}\x{33F}\x{34F}\x{35C}-\x{362}\x{489}\x{1AB0}-\x{1AFF}"
    r"\x{1DC0}-\x{1DFF}\x{20D0}-\x{20FF}\x{115F}\x{1160}\x{17B4}\x{17B5}\x{180B}-\x{180F}"
    r"\x{FE00}-\x{FE0F}\x{E0000}-\x{E0FFF}\x{1F3FB}-\x{1F3FF}\x{3164}\x{FFA0}]+"
)
_BEFORE_COMPOSING = (
    # Persian and the scripts of India spell with the two joiners, which hide as controls here.
    (r"([\x{600}-\x{DFF}])\x{200C}", "\\1\x02"),
    (r"([\x{600}-\x{DFF}])\x{200D}", "\\1\x03"),
    (_UNSEEN, ""),
    (r"[\x{300}-\x{36F}]{4,}", ""),  # no language stacks so many
    (r"([\pM\x{FF9E}\x{FF9F}]{4})[\pM\x{FF9E}\x{FF9F}]+", r"\1"),  # slow to sort
    ("´", "'"),
    ("([0-9])([²³¹⁰⁴-⁹¼-¾⅐-⅞])", r"\1 \2"),  # or "10³" would be 103
    (r"[\x{85}\x{2028}\x{2029}]", "\n"),
    (r"\x{2800}", " "),
)
_AFTER_COMPOSING = ((_UNSEEN, ""), ("İ", "I"), ("\x02", "\u200c"), ("\x03", "\u200d"))
_FLAG_LETTER = r"[\x{1F1E6}-\x{1F1FF}]"
_SYMBOL = (
    rf"{_FLAG_LETTER}{{2}}|[©®\x{{250}}-\x{{2AF}}\x{{1D00}}-\x{{1D7F}}\x{{2013}}-\x{{2C7F}}"
    r"\x{3030}\x{303D}\x{A720}-\x{A7FF}\x{1F000}-\x{1FAFF}]"
)
# NFKC spells these out, in up to 11 times their bytes. It makes no other more than 3 times as long.
_LIGATURE = r"[\x{2057}\x{2A0C}\x{3300}-\x{3357}\x{337F}\x{FDFA}\x{FDFB}]"
_MOST_SPELT_OUT = 4096  # ligatures in one text, and emoji


def letter_pairs(symbols: dict[str, str] | None = None) -> dict[str, dict[str, str]]:
    """The "letters", which depend on their word, and the "symbols", which do not.

    `symbols` is a stored table, whose emoji keep their names.
    """
    if symbols is None:
        names = json.loads(emoji_names()["names"].tobytes())
        symbols = {symbol: f" {name} " for symbol, name in names.items()}
    plain, accented = dict(symbols), dict[str, str]()
    for code in (*range(0xC0, 0x2C80), *range(0xA720, 0xA800), *range(0x1F100, 0x1F200)):
        if named := _LATIN_NAME.fullmatch(unicodedata.name(chr(code), "")):
            plain.pop(chr(code), None)
            (accented if _OF_A_LANGUAGE.match(named[0]) else plain)[chr(code)] = named[1].lower()
    return {"letters": _LOOK_ALIKES | accented, "symbols": plain | _PUNCTUATION}


def without_ligature_floods(texts: tf.Tensor) -> tf.Tensor:
    """Leaves a text alone unless it has thousands."""
    without = tf.strings.regex_replace(texts, _LIGATURE, " ")
    ligatures = (tf.strings.length(texts) - tf.strings.length(without)) // 2
    return tf.where(ligatures > _MOST_SPELT_OUT, without, texts)


def plain_symbols(texts: tf.Tensor, tables: Tables) -> tf.Tensor:
    """A flood cannot swell a text: its later emoji stay unnamed, and its ligatures go."""

    def named(found: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        names = first_found(tables["symbols"].lookup(found), found)
        longer = tf.strings.length(names) > tf.strings.length(found) + 1
        return tf.where(longer & (count_so_far(longer, rows) > _MOST_SPELT_OUT), found, names)

    bounded = replaced(without_ligature_floods(texts), _BEFORE_COMPOSING)
    composed = tf_text.normalize_utf8(bounded, "NFKC")
    plain = respelled_by_row(replaced(composed, _AFTER_COMPOSING), _SYMBOL, named)
    return respelled_by_row(plain, _FLAG_LETTER, named)  # what is left spells a word, no country


def plain_words(texts: tf.Tensor, tables: Tables, dictionary: Dictionary) -> tf.Tensor:
    """Words of other languages and scripts are only put in lower case."""

    def latin(letters: tf.Tensor) -> tf.Tensor:
        return first_found(tables["letters"].lookup(letters), letters)

    def read(written: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        readable = matches(written, rf"(?:[^{_ALPHABETS}]|[{_LIKE}])+")
        bare = replaced(tf.where(readable, written, ""), [(r"[\x{300}-\x{36F}]", "")])
        plain = tf.strings.lower(respelled(bare, "[^[:ascii:]]", latin))
        words = _Words(
            written,
            rows,
            readable,
            known=is_in(tables["words"], plain),
            abusive=is_in(tables["abusive"], plain),
            long=tf.strings.length(plain) > 3,
            in_english=tf.gather(contains(texts, ENGLISH), rows),
        )
        accented = words.are_accented(~dictionary.has(tf_text.case_fold_utf8(written)))
        disguised = tf.where(contains(written, f"[{_LIKE}]"), words.look_alike(), accented)
        # Case folding would respell "οδός" and "straße".
        return tf.where(readable & disguised, plain, tf.strings.lower(written, "utf-8"))

    return respelled_by_row(texts, _WORD, read)


@dataclass(frozen=True)
class _Words:
    """The words that are not ASCII, with what they would be in plain letters. All are [words]."""

    written: tf.Tensor
    rows: tf.Tensor
    readable: tf.Tensor  # each of its letters passes for a Latin one
    known: tf.Tensor
    abusive: tf.Tensor
    long: tf.Tensor
    in_english: tf.Tensor

    def look_alike(self) -> tf.Tensor:
        """A word that mixes scripts to spell a known one is a disguise. "TNFα" is a name."""
        sure = contains(self.written, _MIXED) & self.known & (self.long | self.abusive)
        # "сор" is Russian, unless it stands among disguises or spells abuse in an English text.
        likely = (count_in_row(sure, self.rows) > 0) | (self.abusive & self.in_english)
        likely |= contains(self.written, _CYRILLIC_IN_LATIN)
        return sure | (likely & tf.equal(count_in_row(~self.readable, self.rows), 0))

    def are_accented(self, unlisted: tf.Tensor) -> tf.Tensor:
        # Few words of any language have three accents.
        telling = self.in_english | self.abusive | contains(self.written, "(?:[^[:ascii:]].*){3}")
        sure = self.known & unlisted & tf.where(self.long, telling, self.abusive & self.in_english)
        return sure | (self.long & unlisted & (count_in_row(sure, self.rows) > 1))
