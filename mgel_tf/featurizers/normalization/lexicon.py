"""Mends words that are spaced out, stretched, misspelled, or written with digits, stars and dots.

Saved models rely on these rules, and on the keys of `word_keys`: keep them.
"""

import string
from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_text as tf_text

from mgel_tf.featurizers.normalization.respelling import first_found, replaced, respelled

_SIGN = "[a-z0-9@$*]"
_STRETCHED = "|".join(letter * 3 for letter in string.ascii_lowercase)
_ODD = rf"[a-z][0-9@$*]|[0-9@$][a-z]|[a-z][!|._-]+[a-z0-9]|{_STRETCHED}"
_ODD_WORD = rf"(?:{_SIGN}+[!|._-]+)*{_SIGN}*(?:{_ODD})(?:[!|._-]*{_SIGN})*"
# "45s" and "a55" are no words. After an apostrophe, a letter ends a word, as in "it's a b c".
_NUMBER = r"[0-9.]*[a-z]?[0-9.]*|[0-9.]+(?:st|nd|rd|th|[ap]m)"
_SPACED = r"(?:\b[a-z]+'[a-z] |\b[a-z][ ._*/+-])[a-z](?:[ ._*/+-][a-z])+\b"
# An "l" counts as an "i", since "1", "!" and "|" pass for both.
_DIGITS = (("[4@]", "a"), ("3", "e"), ("[l1!|]", "i"), ("0", "o"), ("[5$]", "s"), ("7", "t"))
_DIGITS_AND_DOTS = (*_DIGITS, ("9", "g"), ("8", "b"), ("[._-]", ""))
_VOWEL = "[aeiou]"


def mended(
    texts: tf.Tensor,
    tables: Mapping[str, tf.lookup.StaticHashTable],
    parter: tf_text.SentencepieceTokenizer,
) -> tf.Tensor:
    """The texts are in lower case."""

    def known(words: tf.Tensor) -> tf.Tensor:
        key = replaced(words, _DIGITS_AND_DOTS)
        keys = _runs(key, "{0}({0}{0}){0}*"), _runs(key, "({0}){0}{0}+")
        found = first_found(
            *map(tables["words"].lookup, keys),
            tables["squeezed"].lookup(_runs(key, "({0}){0}+")),
            _where(
                words, r".*\*.*", tables["starred"].lookup(replaced(words, [(_VOWEL, "*")])), ""
            ),
        )
        return _where(words, _NUMBER, "", found)

    def joined(runs: tf.Tensor) -> tf.Tensor:
        first = tf.strings.regex_replace(runs, r"^([a-z]+'[a-z] )?.*", r"\1")
        rest = replaced(runs, [(r"^[a-z]+'[a-z] ", ""), ("[ ._*/+-]", "")])
        parted = tf.strings.reduce_join(parter.tokenize(rest), axis=1, separator=" ")
        return first + parted

    def word(words: tf.Tensor) -> tf.Tensor:
        return first_found(known(words), _runs(words, "{0}({0}{0}){0}*"))

    def spelled(words: tf.Tensor) -> tf.Tensor:
        return first_found(tables["slips"].lookup(words), words)

    plain = respelled(respelled(texts, _SPACED, joined), _ODD_WORD, word)
    return respelled(plain, r"\b[a-z]{4,}\b", spelled)


def _runs(words: tf.Tensor, pattern: str) -> tf.Tensor:
    """Keeps the group of each letter's pattern. RE2 has no back-references, and nine groups."""
    each = [pattern.format(letter) for letter in string.ascii_lowercase]
    groups = [each[at : at + 9] for at in range(0, len(each), 9)]
    kept = ["".join(rf"\{n + 1}" for n in range(len(group))) for group in groups]
    return replaced(words, zip(map("|".join, groups), kept, strict=True))


def _where(words: tf.Tensor, pattern: str, matched: Any, other: Any) -> tf.Tensor:
    return tf.where(tf.strings.regex_full_match(words, pattern), matched, other)
