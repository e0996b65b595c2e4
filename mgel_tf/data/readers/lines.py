"""A text file as lines or as blocks, and the format that has a text to a line."""

import io
from collections.abc import Iterator
from functools import partial
from typing import IO

from mgel_tf.data.readers.limits import MAX_ROW_CHARACTERS, TOO_LONG
from mgel_tf.data.readers.table import BadLine, Row, Table
from mgel_tf.errors import InputError

_BLOCK = 1 << 16
_KEPT_CHARACTERS = 1000  # of a line past the limit


class TextFile:
    """To be read once, by `lines` or by `blocks`."""

    def __init__(self, name: str, stream: IO[bytes], encoding: str | None) -> None:
        self.name, self._encoding = name, encoding or "UTF-8"
        text = io.TextIOWrapper(stream, self._encoding, errors="surrogateescape", newline="")
        self._typed = stream.isatty()
        self._pieces = iter(partial(text.readline, MAX_ROW_CHARACTERS), "")
        self._ahead = [next(self._pieces, "").removeprefix("\ufeff")]
        if "\0" in self._ahead[0][:100] or self._ahead[0].startswith("\udcff\udcfe"):
            raise InputError(
                f"{name} is not text in {self._encoding}; for Excel's Unicode text add"
                " --encoding=utf-16 --input_format=tsv, and give any other file the extension of"
                " its format"
            )

    def peek(self, characters: int) -> str:
        """The first lines: enough to have so many characters, if the file does.

        A terminal is not waited for beyond its first line.
        """
        size = sum(map(len, self._ahead))
        while size < characters and not self._typed and (piece := next(self._pieces, "")):
            self._ahead.append(piece)
            size += len(piece)
        return "".join(self._ahead)

    def lines(self, keep_bad: bool) -> Iterator[str]:
        """Lines with their ends. One that cannot be read is a `BadLine`, or else an error."""
        pieces = self._all()
        for number, line in enumerate(pieces, 1):
            if len(line) < MAX_ROW_CHARACTERS and (line.isascii() or _is_unicode(line)):
                yield line
                continue
            long = len(line) >= MAX_ROW_CHARACTERS
            fault = f"{self.name}, line {number}: {TOO_LONG}" if long else self._undecoded(number)
            if not keep_bad:
                raise InputError(fault)
            yield BadLine.of(line[:_KEPT_CHARACTERS] if long else line, fault)
            while not line.endswith(("\r", "\n")):
                line = next(pieces, "\n")

    def blocks(self) -> Iterator[bytes]:
        """The text in UTF-8, a little at a time, for a parser that does not go by lines."""
        block = bytearray()
        for number, piece in enumerate(self._all(), 1):
            try:
                block += piece.encode()
            except UnicodeEncodeError:
                raise InputError(self._undecoded(number)) from None
            while len(block) >= _BLOCK:
                yield bytes(block[:_BLOCK])
                del block[:_BLOCK]
        yield bytes(block)

    def _all(self) -> Iterator[str]:
        yield from filter(None, self._ahead)
        yield from self._pieces

    def _undecoded(self, line: int) -> str:
        return (
            f"{self.name}, line {line}: not {self._encoding}; name the file's encoding, such as"
            " --encoding=cp1252 for Excel's CSV in Western languages, or --encoding=utf-16"
        )


def _is_unicode(line: str) -> bool:
    try:
        line.encode()
    except UnicodeEncodeError:
        return False
    return True


def read_plain(name: str, lines: Iterator[str]) -> Table:
    """A text to a line. A blank line is an empty text, unless only blank lines follow it."""

    def rows() -> Iterator[Row]:
        done = 0
        for number, line in enumerate(lines, 1):
            if isinstance(line, BadLine) or line.strip():
                yield from (Row(f"line {n}", {"text": ""}) for n in range(done + 1, number))
                cells = {"text": line.rstrip("\r\n")}
                yield Row(f"line {number}", cells, getattr(line, "fault", ""))
                done = number

    return Table(name, rows(), "text", ["text"])
