"""Takes HTML, Markdown and BBCode out of posts. Saved models rely on these rules: keep them."""

import tensorflow as tf

from mgel_tf.featurizers.normalization.respelling import MARK, first_found, replaced, respelled

# Only what is plainly markup goes, or "<you idiot>" would hide its words.
_INLINE = (
    "abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|s|small|span|strike|strong|sub|sup|tt|u|wbr|a"
)
_BLOCK = (
    "article|aside|blockquote|body|br|center|d[dlt]|details|div|figcaption|figure|h[1-6r]|head|html"
    "|iframe|img|li|ol|p|pre|q|script|section|style|summary|t[dhr]|table|tbody|thead|ul|video"
)
_ATTRIBUTE = r"""\s+[a-z][\w:-]*\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+)"""
_ATTRIBUTES = rf"(?:{_ATTRIBUTE})*\s*/?>"
_SHOWN = r"""\s+(?:alt|title)\s*=\s*(?:"([^"<>]*)"|'([^'<>]*)')"""
_LINK = r"(?i)\b(?:https?://|www\.[a-z0-9])[!#-;=?-~]*"
_RULES = (
    (rf"(?i)<(?:{_INLINE}|{_BLOCK})(?:{_ATTRIBUTE})*?{_SHOWN}{_ATTRIBUTES}", r" \1\2 "),
    (rf"(?i)</?(?:{_BLOCK}){_ATTRIBUTES}|\[/?(?:quote|code|img|list)(?:=[^\s\[\]]*)?\]", "\n"),
    (rf"(?i)</?(?:{_INLINE}){_ATTRIBUTES}|\[/?(?:[bisu]|url|color|size)(?:=[^\s\[\]]*)?\]", ""),
    (r"<!--|-->|~~+|`+|\|\|", ""),
    (r"!?\[([^\[\]\n]*)\]\((?:https?://|/|www\.)[^\s()\[\]]*\)", r"\1"),
    (_LINK, " "),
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


def without_markup(texts: tf.Tensor, entities: tf.lookup.StaticHashTable) -> tf.Tensor:
    """`entities` has each named one, as "&amp;". What was escaped twice is read too."""

    def read(found: tf.Tensor) -> tf.Tensor:
        numbered = tf.strings.regex_full_match(found, "&#.*")
        return tf.where(numbered, _numbered(found), first_found(entities.lookup(found), found))

    once = tf.strings.regex_replace(texts, "&(?:amp;)+", "&")
    return replaced(respelled(once, _ENTITY, read), _RULES)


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
