"""Sources that hold one thing to a line: plain texts, or JSON objects."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any, TextIO

from mgel_tf.data.columns import find_text_column
from mgel_tf.data.table import ReadOptions, Row, Table
from mgel_tf.errors import InputError
from mgel_tf.text import MAX_TEXT_BYTES

MAX_LINE_CHARACTERS = 8 * MAX_TEXT_BYTES  # room for the longest text, all in JSON's \u escapes


def read_lines(name: str, stream: TextIO) -> Iterator[str]:
    """The lines of a stream that was opened with `errors="surrogateescape"`."""
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARACTERS), ""), 1):
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(
                f"{name}, line {number}: it is past the limit of {MAX_LINE_CHARACTERS:,}"
                f" characters a line, and a text may have {MAX_TEXT_BYTES:,} bytes; split it"
            )
        try:
            line.encode()
        except UnicodeEncodeError:
            raise InputError(f"{name}, line {number}: not UTF-8; save it as UTF-8") from None
        yield line


def read_plain(name: str, lines: Iterator[str]) -> Table:
    """A text to a line. A blank line is an empty text, unless only blank lines follow it."""

    def rows() -> Iterator[Row]:
        done = 0
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield from (Row(f"line {n}", {"text": ""}) for n in range(done + 1, number))
                yield Row(f"line {number}", {"text": line.rstrip("\r\n")})
                done = number

    return Table(name, rows(), "text", ["text"])


def read_jsonl(name: str, lines: Iterator[str], options: ReadOptions) -> Table:
    rows = (
        Row(f"line {number}", _json_object(line, f"{name}, line {number}"))
        for number, line in enumerate(lines, 1)
        if line.strip()
    )
    first = next(rows, None)
    if first is None:
        return Table(name, rows, options.text_column or "text")
    return Table(
        name, chain([first], rows), find_text_column(first.cells, options.text_column, name)
    )


def _json_object(line: str, where: str) -> dict[str, Any]:
    mend = "JSON lines has one whole object on each line"
    try:
        value = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{where}: not JSON by itself ({getattr(error, 'msg', error)}); {mend}"
        ) from error
    if not isinstance(value, dict):
        raise InputError(f"{where}: not a JSON object; {mend}")
    return value
