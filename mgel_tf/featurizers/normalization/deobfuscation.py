"""Reads words that are misspelt, spaced out, stretched, or written with digits, stars and dots.

A token is rewritten only into a word that the model knows, and never if it is a word itself. The
more a shape is shared with figures and names, the more it takes: a short token can only become a
word that is mostly abusive. Saved models rely on these rules.
"""

import string
from dataclasses import dataclass

import tensorflow as tf
import tensorflow_text as tf_text

from mgel_tf.featurizers.normalization.dictionary import Dictionary
from mgel_tf.featurizers.normalization.letters import ACCENTED, ENGLISH
from mgel_tf.featurizers.normalization.respelling import (
    Tables,
    contains,
    count_in_row,
    first_found,
    is_in,
    matches,
    replaced,
    respelled,
    respelled_by_row,
)

_LONG_WORD = rf"[\w@$*{ACCENTED}]{{4,}}"
_GAP = "[ ._*/+-]"
# After an apostrophe, a letter ends a word, as in "it's a b c". So it does after an accent.
_WORD_END = rf"(?:\b[a-z]+'|[{ACCENTED}])[a-z] "
_SPACED = rf"(?:{_WORD_END}|\b[a-z]{_GAP})[a-z](?:{_GAP}[a-z])+\b[{ACCENTED}]?"
_PIECE = "[a-z]{3,}|[airu]|a[mnst]|[bhmw]e|[bm]y|[dgnst]o|i[fnst]|o[fnr]|u[prs]"
_LONGEST_NAME = 12

_SIGN = f"[a-z0-9@$*{ACCENTED}]"
_STRETCHED = "|".join(letter * 3 for letter in string.ascii_lowercase)
_ODD = rf"[a-z][0-9@$*]|[0-9@$][a-z]|[a-z][!|._-]+[a-z0-9]|{_STRETCHED}"
_ODD_WORD = rf"(?:{_SIGN}+[!|._-]+)*{_SIGN}*(?:{_ODD})(?:[!|._-]*{_SIGN})*"
_SIGNS = (("[4@]", "a"), ("3", "e"), ("[!|]", "1"), ("0", "o"), ("[5$]", "s"), ("7", "t"))
_SIGNS_AND_DOTS = (*_SIGNS, ("9", "g"), ("8", "b"), ("[._-]", ""))
_FIGURE = (
    r"[0-9]*[a-z]?[0-9]*|.*(?:[0-9][._-]|[._-][0-9]).*|[a-z]+@.*\..*|s[0-9]+e[0-9]+|h[0-9]n[0-9]"
    r"|(?:[0-9]+[hms]){2,}[0-9]*|l10n|a11y|[a-z]{1,2}\$"
    r"|(?:ww)?m{0,4}(?:c[md]|d?c{0,4})(?:x[cl]|l?x{0,4})(?:i[xv]|v?i{0,4})s?"
)
# Such are "5pics", "page3", "$top" and the mention "@lex".
_AFFIXED = r"(?:[0-9]+|[@$])[a-z]+|[a-z]+[0-9]+"
_UNSURE = f"{_AFFIXED}|.*[._-].*"  # too like a name or a figure to be read as a typo as well
_LONGEST_WORD = 20


@dataclass(frozen=True)
class Deobfuscator:
    tables: Tables
    segmenter: tf_text.SentencepieceTokenizer
    dictionary: Dictionary

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """Texts in plain letters, to lower case."""
        spelt = tf.strings.lower(self._without_typos(texts))
        return respelled(respelled(spelt, _SPACED, self._joined), _ODD_WORD, self._decoded)

    def _without_typos(self, texts: tf.Tensor) -> tf.Tensor:
        """Not in another language, nor with a capital first: no list has every word and name."""

        def read(words: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            meant = self.tables["typos"].lookup(tf.strings.lower(words))
            places = tf.where(tf.not_equal(meant, ""))
            written, meant, rows = (tf.gather_nd(each, places) for each in (words, meant, rows))
            chosen, own = tf.unique(rows)
            surely, likely = (
                tf.gather(e, own) for e in self._are_english(tf.gather(texts, chosen))
            )
            likely |= count_in_row(tf.ones_like(likely), rows) > 1
            lower = tf.strings.lower(written)
            english = surely | (likely & ~self.dictionary.is_foreign(lower))
            real = self.dictionary.has(lower) | matches(written, "[A-Z][a-z]+")
            sure = tf.where(english & ~real, meant, written)
            return tf.tensor_scatter_nd_update(words, places, sure)

        return respelled_by_row(texts, _LONG_WORD, read)

    def _are_english(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Whether a text has a telling word, and whether most of its longer words are English."""
        spaced = replaced(tf.strings.lower(texts), [(f"[^a-z{ACCENTED}]+", " ")])
        places, words, _ = tf.raw_ops.StringSplitV2(input=spaced, sep="")
        familiar = self.dictionary.is_common(words) | is_in(self.tables["typos"], words)
        votes = tf.where(tf.strings.length(words) > 3, tf.where(familiar, 1, -1), 0)
        total = tf.math.unsorted_segment_sum(votes, tf.gather(places, 0, axis=1), tf.size(texts))
        return contains(texts, ENGLISH), total > 0

    def _joined(self, runs: tf.Tensor) -> tf.Tensor:
        """Spaced letters are parted into words only if they are not one word: "a s s e t"."""
        first = tf.strings.regex_replace(runs, f"^({_WORD_END})?.*", r"\1")
        word = replaced(runs, [(f"^{_WORD_END}", ""), (_GAP, "")])
        length = tf.strings.length(word)
        pieces = self.segmenter.tokenize(word)
        parted = tf.strings.unsorted_segment_join(
            pieces.values, pieces.value_rowids(), tf.size(word), " "
        )
        whole = is_in(self.tables["words"], word) | ((length > 3) & self.dictionary.has(word))
        sound = matches(parted, f"(?:(?:{_PIECE})(?: |$))+") | (length > _LONGEST_NAME)
        read = first + tf.where(sound & ~whole, parted, word)
        sure = (whole | (length > 4) | (sound & (length > 3))) & matches(word, "[a-z]+")
        return tf.where(sure, read, runs)

    def _decoded(self, tokens: tf.Tensor) -> tf.Tensor:
        letters = replaced(tokens, _SIGNS_AND_DOTS)
        two, one = _runs(letters, "{0}({0}{0}){0}*"), _runs(letters, "({0}){0}{0}+")
        misspelt = tf.where(matches(tokens, _UNSURE), "", self._misspelt(two, one))
        found = first_found(self._unstarred(tokens), self._unstretched(letters, two, one), misspelt)
        abusive = is_in(self.tables["abusive"], found)
        harmless = matches(tokens, _FIGURE) | self.dictionary.has(tokens)
        sure = self._is_disguise(tokens, found, abusive) & ~harmless & tf.not_equal(found, "")
        return tf.where(sure, found, tokens)

    def _unstretched(self, letters: tf.Tensor, two: tf.Tensor, one: tf.Tensor) -> tf.Tensor:
        """The known word that they spell, with each long run cut to two letters or to one."""
        # "asssess" is "assess", even to a model that knows only "asses".
        stop = self.dictionary.is_common(two) | ~contains(letters, _STRETCHED)
        squeezed = self.tables["squeezed"].lookup(_runs(one, "({0}){0}"))
        shorter = first_found(
            self._known(one), tf.where(self.dictionary.is_common(one), "", squeezed)
        )
        return first_found(self._known(two), tf.where(stop, "", shorter))

    def _misspelt(self, *spellings: tf.Tensor) -> tf.Tensor:
        """Such are "stup1dd" and "stuuupd". But "sh4tter" spells a word, which is no typo."""
        two, one = (tf.strings.regex_replace(each, "1", "i") for each in spellings)
        found = first_found(*map(self.tables["typos"].lookup, (two, one)))
        real = self.dictionary.has(two) | self.dictionary.has(one)
        return tf.where(real | (tf.strings.length(one) < 5), "", found)

    def _known(self, keys: tf.Tensor) -> tf.Tensor:
        either = tf.strings.regex_replace(keys, "[il]", "1")
        return self.tables["words"].lookup(tf.where(contains(keys, "1"), either, keys))

    def _unstarred(self, tokens: tf.Tensor) -> tf.Tensor:
        """Stars stand for letters inside a word. At its end, one marks a footnote."""
        keys = tokens, tf.strings.regex_replace(tokens, "[aeiou]", "*")
        found = first_found(*map(self.tables["starred"].lookup, keys))
        written, meant = (
            tf.io.decode_raw(words, tf.uint8, fixed_length=_LONGEST_WORD)
            for words in (tokens, found)
        )
        fits = tf.reduce_all(tf.equal(written, meant) | tf.equal(written, ord("*")), axis=1)
        return tf.where(fits & matches(tokens, r"[a-z].*\*.*[a-z]"), found, "")

    def _is_disguise(self, tokens: tf.Tensor, found: tf.Tensor, abusive: tf.Tensor) -> tf.Tensor:
        """Whether a token that spells the word `found` can hardly be anything else."""
        length = tf.strings.length(found)
        letters = tf.strings.regex_replace(tokens, "[^a-z]", "")
        stem = tf.strings.length(letters)
        affixed = (stem > tf.where(abusive, 2, 3)) & ~self.dictionary.has(letters)
        affixed |= abusive & matches(tokens, r"[a-z]{2,}11|@ss|\$hit[a-z]*|[5$]luts?")
        # "pen-is" and "who.re" are two words each, and "pre-position" has one.
        parts = [replaced(tokens, [(cut, "")]) for cut in ("[._-].*", "^[^._-]*[._-]+")]
        head, tail = (self.dictionary.is_common(p) & (tf.strings.length(p) > 1) for p in parts)
        broken = tf.where(
            abusive,
            (length > 3) & ~(head & tail),
            (length > 4) & ~(head | tail) & self.dictionary.is_common(found),
        )
        long = tf.strings.length(tokens) > tf.where(matches(tokens, "[a-z]+"), 4, 3)
        mixed = abusive | (long & ((stem > 1) | (length > 4)))
        return tf.where(
            contains(tokens, "[._-]"), broken, tf.where(matches(tokens, _AFFIXED), affixed, mixed)
        )


def _runs(words: tf.Tensor, pattern: str) -> tf.Tensor:
    """Keeps the group of each letter's pattern. RE2 has no back-references, and nine groups."""
    each = [pattern.format(letter) for letter in string.ascii_lowercase]
    groups = [each[at : at + 9] for at in range(0, len(each), 9)]
    kept = ["".join(rf"\{n + 1}" for n in range(len(group))) for group in groups]
    return replaced(words, zip(map("|".join, groups), kept, strict=True))
