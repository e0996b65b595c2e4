"""Sources that hold one thing to a line: plain texts, or JSON objects."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from mgel_tf.data.readers.columns import find_text_column
from mgel_tf.data.readers.grid import HEADER_REACH
from mgel_tf.data.readers.table import BadLine, ReadOptions, Row, Table
from mgel_tf.errors import InputError
from mgel_tf.text import MAX_TEXT_BYTES

MAX_LINE_CHARACTERS = 8 * MAX_TEXT_BYTES  # room for the longest text, all in JSON's \u escapes
_KEPT_CHARACTERS = 1000  # of a longer line


def read_lines(name: str, stream: TextIO) -> Iterator[str]:
    """The lines of a stream that was opened with `errors="surrogateescape"`."""
    pieces = iter(lambda: stream.readline(MAX_LINE_CHARACTERS), "")
    for number, line in enumerate(pieces, 1):
        if len(line) == MAX_LINE_CHARACTERS:
            yield BadLine.of(
                line[:_KEPT_CHARACTERS],
                f"{name}, line {number}: it is past the limit of {MAX_LINE_CHARACTERS:,}"
                f" characters a line, and a text may have {MAX_TEXT_BYTES:,} bytes; split it",
            )
            while not line.endswith(("\r", "\n")):
                line = next(pieces, "\n")
            continue
        try:
            line.encode()
        except UnicodeEncodeError:
            line = BadLine.of(line, f"{name}, line {number}: not UTF-8; save it as UTF-8")
        yield line


def sound(lines: Iterable[str]) -> Iterator[str]:
    """Stops at the first bad line, without reading on."""
    for line in lines:
        if isinstance(line, BadLine):
            raise InputError(line.fault)
        yield line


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


def read_jsonl(name: str, lines: Iterator[str], options: ReadOptions) -> Table:
    rows = (
        _json_row(name, f"line {number}", line)
        for number, line in enumerate(lines, 1)
        if isinstance(line, BadLine) or line.strip()
    )
    head, fault = list(islice(rows, 1)), ""
    while head:  # the first row that has a text column names it
        try:
            if head[-1].fault:
                raise InputError(head[-1].fault)
            column = find_text_column(head[-1].cells, options.text_column, name)
            return Table(name, chain(head, rows), column)
        except InputError as error:
            fault = fault or str(error)
        if not options.keep_bad_rows or len(head) == HEADER_REACH or not (row := next(rows, None)):
            raise InputError(fault)
        head.append(row)
    return Table(name, rows, options.text_column or "text")


def _json_row(name: str, place: str, line: str) -> Row:
    if isinstance(line, BadLine):
        return Row.unread(place, line, line.fault)
    try:
        if isinstance(value := json.loads(line), dict):
            return Row(place, value)
        cause = "not a JSON object"
    except json.JSONDecodeError as error:
        cause = f"not JSON by itself ({error.msg.removesuffix(' at')} at column {error.pos + 1})"
    except (ValueError, RecursionError) as error:
        cause = f"not JSON by itself ({error})"
    mend = "JSON lines has one whole object on each line"
    return Row.unread(place, line, f"{name}, {place}: {cause}; {mend}")
