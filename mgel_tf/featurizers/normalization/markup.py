"""Takes HTML, Markdown, BBCode and links out of posts. Saved models rely on these rules.

What is meant for a machine, such as an address or a style, goes unless it is made to say something.
"""

import tensorflow as tf

from mgel_tf.featurizers.normalization.respelling import (
    MARK,
    Tables,
    contains,
    first_found,
    is_in,
    matches,
    only_where,
    replaced,
    respelled,
)

# Only what is plainly markup goes, or "<you idiot>" would hide its words.
_INLINE = (
    "abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|s|small|span|strike|strong|sub|sup|tt|u|wbr|a"
)
_BLOCK = (
    "article|aside|blockquote|body|br|center|d[dlt]|details|div|figcaption|figure|h[1-6r]|head|html"
    "|iframe|img|li|ol|p|pre|q|script|section|style|summary|t[dhr]|table|tbody|thead|ul|video"
)
_TECHNICAL = (
    r"align|aria-[\w-]+|border|cite|class|color|(?:col|row)span|data-[\w-]+|dir|face|height|href|id"
    "|lang|loading|name|rel|role|sizes?|src|srcset|start|style|target|type|width"
)
_VALUE = r"""\s*=\s*(?:"([^"<>]*)"|'([^'<>]*)'|([^\s"'<>]+))"""
_ATTRIBUTE = rf"\s+[a-z][\w:-]*{_VALUE}"
_TAG = rf"(?i)</?(?:{_INLINE}|{_BLOCK})(?:{_ATTRIBUTE})+\s*/?>"
_ASIDE = "\x02"  # stands on both sides of what markup does not show
_SET_ASIDE = (
    (r"!?\[([^\[\]\n]*)\]\(((?:https?://|/|www\.)[^\s()\[\]\x02]*)\)", rf"\1{_ASIDE}\2{_ASIDE}"),
    (r"(?i)\[(quote|code|img|list|url|color|size)=([^\s\[\]\x02]*)\]", rf"[\1]{_ASIDE}\2{_ASIDE}"),
)
_START = r"(?:https?://(?:www\.)?|www\.)"
_LINK = rf"\b{_START}[a-z0-9][\w.:@%-]*(?:[/?#][!#-;=?-~]*)?"
# A host with no dot, a host of three words, or four words in a row.
_SENTENCE = (
    r"^www\.[^./?#]*\.?(?:[/?#]|$)|^https?://[a-z_-]*(?:[/?#]|$)"
    rf"|^{_START}(?:[a-z]+[_-]){{2,}}[a-z]+\b|[a-z]+(?:[ ,][a-z]+){{3}}"
)
_NOISE = rf"(?i){_START}|%[0-9a-f]{{2}}|[!-/:-@[-`{{-~]"
_LETTERS = (("0", "o"), ("1", "i"), ("3", "e"), ("4", "a"))
# Beside the words that a model has learned, which are few if its rows were.
_ABUSE = r"fuck|asshole|bitch|faggot|idiot|\b(?:cunt|moron|nigger|slut|whore)s?\b"
_INSULT = (
    "ass|bastards?|bitch|dick|die|dumb|fags?|fool|hoes?|idiots?|losers?|morons?|pigs?|scum"
    "|retard(?:ed|s)?|shit|shoot|stupid|sucks?|trash|ugly|worthless"
)
_YOU = r"\b(?:you(?:re?|rself)?|ur)\b"
# Three words or more that speak to someone, as "i-will-find-you" does.
_WORDS_TO_YOU = (
    r"(?:[a-z]+[_+-]){2}you(?:rself)?\b|[a-z][_+-]you(?:re|rself)?[_+-][a-z]"
    r"|\byou(?:re)?(?:[_+-][a-z]+){2}"
)
_HEADLINE = r"\b(?:how to|(?:how|why|what|when|things|ways|reasons|everything|all|if) you)\b"
_RULES = (
    (rf"(?i)</?(?:{_BLOCK})\s*/?>|\[/?(?:quote|code|img|list)\]", "\n"),
    (rf"(?i)</?(?:{_INLINE})\s*/?>|\[/?(?:url|color|size)\]", ""),
    (r"(?i)([a-z])`(d|ll|m|re|s|t|ve)\b", r"\1'\2"),  # or "he`ll" would be "hell"
    (r"~~([^~\n]+)~~|\|\|([^|\n]+)\|\||`+([^`\n]+)`+", r"\1\2\3"),
    (r"<!--|-->|~~+|`+|\|\|", " "),
    (r"(?m)^[ \t]*(?:>[ \t>]*|#{1,6}[ \t]|[-*+][ \t])", ""),
    # Emphasis comes in pairs. The stars of "f**k" do not, and stay.
    (r"(^|[^\w*])\*{1,3}([^*\s](?:[^\n]*?[^*\s])??)\*{1,3}\B", r"\1\2"),
    (r"\b_{1,3}([^_\s](?:[^_\n]*[^_\s])?)_{1,3}\b", r"\1"),
    (r"\*\*([A-Za-z]+)\*\*", r"\1"),
)
_QUOTES = (
    r"(?is)<blockquote\b[^<>]*>.*?</blockquote>",
    r"(?is)\[quote\b[^\[\]]*\].*?\[/quote\]",
    r"(?m)^[ \t]*(?:>|&gt;)(?:[^:;=_.<\n][^\n]*)?$",  # but not the faces ">:(" and ">_<"
)
_ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,30};|#0*[0-9]{1,7};|#[xX]0*[0-9A-Fa-f]{1,6};)"
_DIGITS = 7


def without_quotes(texts: tf.Tensor) -> tf.Tensor:
    """Leaves out quoted replies. A quote that is never closed stays."""
    return replaced(texts, [(pattern, " ") for pattern in _QUOTES])


def with_blank_quotes(texts: tf.Tensor) -> tf.Tensor:
    """The same, but every other character keeps its place."""
    texts = tf.strings.regex_replace(texts, MARK, " ")
    for pattern in _QUOTES:
        texts = respelled(texts, pattern, lambda quotes: replaced(quotes, [("(?s).", " ")]))
    return texts


def without_markup(texts: tf.Tensor, tables: Tables) -> tf.Tensor:
    """The texts have no control characters. What was escaped twice is read too."""

    def read(found: tf.Tensor) -> tf.Tensor:
        named = first_found(tables["entities"].lookup(found), found)
        return tf.where(matches(found, "&#.*"), _numbered(found), named)

    texts = respelled(tf.strings.regex_replace(texts, "&(?:amp;)+", "&"), _ENTITY, read)
    texts = replaced(respelled(texts, _TAG, _without_attributes), _SET_ASIDE)
    unshown = f"(?i){_ASIDE}[^{_ASIDE}]*{_ASIDE}|{_LINK}"
    texts = respelled(texts, unshown, lambda found: _what_it_says(found, tables))
    # With no end tag, "[s]he" and "x[i]" are not BBCode.
    styled = contains(texts, r"(?i)\[/[bisu]\]")
    texts = only_where(styled, texts, lambda own: replaced(own, [(r"(?i)\[/?[bisu]\]", "")]))
    return replaced(texts, _RULES)


def _without_attributes(tags: tf.Tensor) -> tf.Tensor:
    """The bare tag, after its attributes. Only the technical ones are set aside."""
    attributes = tf.strings.regex_replace(tags, r"^</?\w+|\s*/?>$", "")
    technical, other = rf"(?i)\s+(?:{_TECHNICAL}){_VALUE}", rf"\s+(?:alt|title|([\w:-]+)){_VALUE}"
    aside = tf.strings.regex_replace(attributes, f"{technical}|{other}", r"\1\2\3;")
    shown = replaced(attributes, [(f"{technical}|{other}", r" \4 \5\6\7 "), ("^ +$", "")])
    return _ASIDE + aside + _ASIDE + shown + tf.strings.regex_replace(tags, r"(?s)\s.*", ">")


def _what_it_says(found: tf.Tensor, tables: Tables) -> tf.Tensor:
    """The words of a link or an aside, if they are abuse or a sentence. Else nothing.

    One alarming word is not enough, as in "/wiki/Moby_Dick" or "/kill-a-process".
    """
    words = replaced(found, [(f"{_NOISE}|{_ASIDE}", " ")])
    plain = replaced(tf.strings.lower(words), _LETTERS)
    places, each, _ = tf.raw_ops.StringSplitV2(input=plain, sep="")
    # From few rows, a model may learn that "the" is abusive.
    learned = is_in(tables["abusive"], each) & (tf.strings.length(each) > 3)
    alarming = tf.cast(learned | matches(each, _INSULT), tf.int32)
    count = tf.math.unsorted_segment_sum(alarming, tf.gather(places, 0, axis=1), tf.size(found))
    headline = contains(plain, _HEADLINE)
    addressed = tf.cast(contains(plain, _YOU) & ~headline, tf.int32)
    nameless = replaced(words, [(r"\b[A-Z][a-z]+\b", "")])
    written = replaced(found, [(r"\bno(?:follow|opener|referrer)\b|localhost", "0")])
    says = (count + addressed > 1) | contains(nameless, f"(?i){_ABUSE}")
    says |= contains(written, f"(?i){_SENTENCE}")
    says |= contains(written, f"(?i){_WORDS_TO_YOU}") & ~headline
    return tf.where(says, " " + words + " ", tf.where(matches(found, f"(?s){_ASIDE}.*"), "", " "))


def _numbered(entities: tf.Tensor) -> tf.Tensor:
    """The character of "&#105;" or "&#x69;". A control character becomes a space."""
    digits = tf.strings.lower(tf.strings.regex_replace(entities, "^&#[xX]?|;", ""))
    padded = tf.strings.substr("0" * _DIGITS + digits, -_DIGITS, _DIGITS)
    codes = tf.cast(tf.io.decode_raw(padded, tf.uint8, fixed_length=_DIGITS), tf.int32)
    values = tf.where(codes > ord("9"), codes - ord("a") + 10, codes - ord("0"))
    base = tf.where(tf.strings.regex_full_match(entities, "&#[xX].*"), 16, 10)
    number = tf.reduce_sum(values * base[:, None] ** tf.range(_DIGITS - 1, -1, -1), axis=1)
    return tf.raw_ops.UnicodeEncode(
        input_values=tf.maximum(number, ord(" ")),
        input_splits=tf.range(tf.size(number, tf.int64) + 1),
        output_encoding="UTF-8",
    )
