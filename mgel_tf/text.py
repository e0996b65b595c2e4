"""What counts as a text, when two texts are the same, and how texts are batched."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import regex

from mgel_tf.errors import InputError

MAX_TEXT_BYTES = 1 << 20
MAX_NORMALISED_BYTES = 3 << 19  # after NFKC, which every tokenizer here may apply
# For use inside a pattern's brackets: the scripts in which no space ends a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_MOST_GROWTH = 11  # of U+FDFA, under NFKC
# Small enough that a batch's n-grams stay in the processor's cache.
_BATCH_CHARACTERS = 1 << 16
_BATCH_TEXTS = 1024
_NOT_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
_ENDLESS_MARKS = re.compile(r"\W{32,}")  # composing a long run of accents takes quadratic time
_LAST_OF_MANY_MARKS = regex.compile(r"(\p{M}{32})\p{M}+")
_WITHOUT_MEANING = regex.compile(
    r"[^\p{L}\p{N}\p{M}\p{So}\p{Extended_Pictographic}\p{Emoji_Modifier}]+"
    r"|[\p{Default_Ignorable_Code_Point}\ufffd]+"
)

Text = str | bytes
T = TypeVar("T")


def to_utf8(text: Text, where: str = "a text") -> bytes:
    """Encodes a text for the graph, refusing one past the limit."""
    if not isinstance(text, Text):
        raise InputError(f"{where} is {type(text).__name__}, not a string; use '' for no text")
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else bytes(text)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(
            f"{where} has {len(data):,} bytes, past the limit of {MAX_TEXT_BYTES:,}; split it"
        )
    if len(data) * _MOST_GROWTH > MAX_NORMALISED_BYTES and not data.isascii():
        _require_bounded_growth(data.decode(errors="ignore"), where)
    return data


def _require_bounded_growth(text: str, where: str) -> None:
    """Character by character, since normalising a long run of accents takes quadratic time."""
    codes, copies = np.unique(np.frombuffer(text.encode("utf-32-le"), "<u4"), return_counts=True)
    counts = zip(map(chr, codes.tolist()), copies.tolist(), strict=True)
    size = sum(count * len(unicodedata.normalize("NFKC", own).encode()) for own, count in counts)
    if size > MAX_NORMALISED_BYTES:
        raise InputError(
            f"{where} has {size:,} bytes once its ligatures are spelt out, past the limit of"
            f" {MAX_NORMALISED_BYTES:,}; split it"
        )


def as_list(column: Any) -> list[Any]:
    """The plain values of any iterable, an Arrow column or a tensor."""
    if hasattr(column, "to_pylist"):
        return column.to_pylist()
    return list(column.numpy() if hasattr(column, "numpy") else column)


def encode_all(texts: Iterable[Text]) -> list[bytes]:
    if isinstance(texts, Text):
        raise InputError("expected a list of texts, not one string; write [text]")
    table = isinstance(texts, Mapping) or hasattr(texts, "column_names")
    if table or getattr(texts, "ndim", 1) != 1:
        raise InputError("expected a list of texts, not a table; pass its text column")
    return [to_utf8(text, f"text {number}") for number, text in enumerate(as_list(texts), 1)]


def decode_all(texts: Iterable[Text]) -> list[str]:
    """Valid Unicode with the same offsets: a lone surrogate or a bad byte becomes "?"."""
    given: Any = list(texts) if isinstance(texts, Iterator) else texts
    return [
        text.encode(errors="replace").decode()
        if isinstance(text, str)
        else data.decode(errors="replace").replace("\ufffd", "?")
        for text, data in zip(as_list(given), encode_all(given), strict=True)
    ]


def fingerprint(text: Text) -> int:
    """A 64-bit hash, equal for texts with the same case-folded letters, digits, marks and emoji.

    A text with none (only punctuation, say) is the same only as itself.
    """
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    if text.isascii():
        return coarse_fingerprint(text)
    composed = unicodedata.normalize("NFC", without_endless_marks(text))
    return _hash(_WITHOUT_MEANING.sub("", composed.casefold()) or text.strip())


def without_endless_marks(text: str) -> str:
    """Cuts each long run of accents short, since composing one takes quadratic time."""
    return _LAST_OF_MANY_MARKS.sub(r"\1", text)


def coarse_fingerprint(text: Text) -> int:
    """The same, of letters and digits alone. Seeded splits and older models rest on these values.

    It takes some different texts for one, which errs on the safe side in keeping rows apart.
    """
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    composed = unicodedata.normalize("NFC", _ENDLESS_MARKS.sub(" ", text))
    return _hash(_NOT_LETTER_OR_DIGIT.sub("", composed.casefold()) or text.strip())


def _hash(key: str) -> int:
    digest = hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def batched(items: Iterable[T], length: Callable[[T], int]) -> Iterator[list[T]]:
    """Groups items in order, so that a batch's memory is bounded whatever the texts' lengths."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += length(item)
        if size >= _BATCH_CHARACTERS or len(batch) == _BATCH_TEXTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
