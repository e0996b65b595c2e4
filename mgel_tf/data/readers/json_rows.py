"""JSON: an object to a line, an array, or the one list of posts inside an object."""

import json
import logging
import re
from collections import deque
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import ijson

from mgel_tf.data.readers import limits
from mgel_tf.data.readers.columns import find_text_column, fold, leaves
from mgel_tf.data.readers.grid import HEADER_REACH
from mgel_tf.data.readers.lines import TextFile
from mgel_tf.data.readers.table import BadLine, ReadOptions, Row, Table
from mgel_tf.errors import InputError, quoted

log = logging.getLogger(__name__)

_FIRST_VALUE = 1 << 21  # characters, in which a file's first object is looked for
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..))", re.IGNORECASE)
_LONGEST_ESCAPE = 12
_LISTS_OF_POSTS = {"comments", "messages", "posts", "replies", "items", "data", "results", "rows"}
_LEVELS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def read_jsonl(file: TextFile, options: ReadOptions) -> Table:
    lines = enumerate(file.lines(options.keep_bad_rows), 1)
    rows = (_line_row(file.name, number, line) for number, line in lines if not line.isspace())
    return _table(file.name, rows, options.text_column)


def read_json(file: TextFile, options: ReadOptions) -> Table:
    """The objects of the file are its rows, unless the first is a wrapping around posts."""
    head = file.peek(_FIRST_VALUE).lstrip()[:_FIRST_VALUE]
    if not head:
        raise InputError(f"{file.name} is empty")
    try:
        first, end = json.JSONDecoder().raw_decode(head)
    except (ValueError, RecursionError):
        first, end = None, 0
    if not isinstance(first, dict) or _wraps(first, not head[end:].strip(), options):
        return _posts(_Document(file), options)
    if "\n" in head[:end]:
        return _table(file.name, _Document(file).items("text"), options.text_column)
    return read_jsonl(file, options)


def _wraps(first: dict[str, Any], alone: bool, options: ReadOptions) -> bool:
    """Among others, an object is a post, unless `--text_column` names something in its list."""
    wanted = options.text_column
    if limits.nesting_fault(first) == limits.TOO_DEEP:
        return False
    if _has_text(first, wanted):
        return alone and bool(_inner_posts(first, wanted) or (not wanted and _names_posts(first)))
    lists = [cell for _, cell in leaves(first) if isinstance(cell, list)]
    return bool(lists) if alone else bool(wanted) and any(lists)


def _names_posts(cells: dict[str, Any]) -> bool:
    """In {"message": "ok", "items": [...]}, the message is the reply's status, and no post."""
    lists = (path for path, cell in leaves(cells) if isinstance(cell, list) and cell)
    return any(fold(path).rpartition(".")[2] in _LISTS_OF_POSTS for path in lists)


def _inner_posts(cells: dict[str, Any], wanted: str | None) -> str:
    """The path of a list of posts inside an object, or ""."""
    for path, cell in leaves(cells):
        first = cell[0] if isinstance(cell, list) and cell else None
        if isinstance(first, dict) and _has_text(first, wanted):
            return path
    return ""


def _text_column(cells: dict[str, Any], wanted: str | None, name: str) -> str:
    # A list named "comments" is no text.
    paths = [p for p, v in leaves(cells) if wanted or fold(p) == "text" or not isinstance(v, list)]
    return find_text_column(paths, wanted, name)


def _has_text(cells: dict[str, Any], wanted: str | None) -> bool:
    try:
        return not isinstance(dict(leaves(cells))[_text_column(cells, wanted, "")], list)
    except InputError:
        return False


def _table(name: str, rows: Iterator[Row], wanted: str | None) -> Table:
    """The first row that has a text column names it."""
    head, faults = [], []
    for row in islice(rows, HEADER_REACH):
        head.append(row)
        try:
            if row.fault:
                raise InputError(row.fault)
            column = _text_column(row.cells, wanted, name)
            return Table(name, chain(head, rows), column)
        except InputError as error:
            faults.append(error)
    if not all(row.fault for row in head):
        raise faults[0]
    return Table(name, chain(head, rows), wanted or "text")


def _line_row(name: str, number: int, line: str) -> Row:
    place = f"line {number}"
    if isinstance(line, BadLine):
        return Row.unread(place, line, line.fault)
    mend = "JSON lines has a whole object on each line, and other JSON takes --input_format=json"
    try:
        cells = json.loads(line)
        cause = "" if isinstance(cells, dict) else f"not a JSON object; {mend}"
    except json.JSONDecodeError as error:
        where = f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"
        cause = f"not JSON by itself ({where}); {mend}"
    except ValueError as error:
        cause = f"not JSON by itself ({error})"
    except RecursionError:
        cause = limits.TOO_DEEP
    cause = cause or limits.nesting_fault(cells)
    return Row.unread(place, line, f"{name}, {place}: {cause}") if cause else Row(place, cells)


def _posts(document: "_Document", options: ReadOptions) -> Table:
    """The list whose objects have a text. `--text_column` may begin with the list's path."""
    name, refusals = document.name, deque[InputError](maxlen=10)

    def tables() -> Iterator[tuple[str, Table]]:
        for path, items in document.lists():
            wanted = options.text_column and options.text_column.removeprefix(f"{path}.")
            head = list(islice(items, HEADER_REACH))
            if path and all(row.fault for row in head):
                continue
            try:
                where = f"{name}, list {quoted(path)}" if path else name
                yield path, _table(where, chain(head, items), wanted)
            except InputError as error:
                if not path:
                    raise
                refusals.append(error)

    found = tables()
    if not (chosen := next(found, None)):
        # The list of posts is likely the one with the most columns.
        none = InputError(f"{name} has no list of posts; see the formats in docs/data.md")
        raise max(refusals, key=lambda error: len(str(error)), default=none)
    path, table = chosen
    if path:
        log.info("%s: the rows are the list %s", name, quoted(path))

    def rows() -> Iterator[Row]:
        yield from table.rows
        for other, more in found:  # the pages of an API's replies may follow one another
            if other != path:
                raise InputError(
                    f"{name} has posts in both {quoted(path)} and {quoted(other)}; choose a list,"
                    f" as with --text_column={path}.{table.text_column}"
                )
            yield from more.rows

    return Table(name, _noting_replies(name, rows(), table.text_column), table.text_column)


def _noting_replies(name: str, rows: Iterator[Row], text_column: str) -> Iterator[Row]:
    """Some exports nest replies in their post, and nobody should think that those were read."""
    inner_column = text_column.split(".", text_column.count(".") - 1)[-1]
    for row in rows:
        yield row
        if path := _inner_posts(row.cells, inner_column):
            log.warning(
                "%s, %s: texts inside a row's %s are not read", name, row.place, quoted(path)
            )
            yield from rows


class _Document:
    """Streams JSON of any size, and holds one item of a list at a time."""

    def __init__(self, file: TextFile) -> None:
        self.name, self._unparsed = file.name, 0
        self._events = self._parse(file.blocks())

    def lists(self) -> Iterator[tuple[str, Iterator[Row]]]:
        """Each list that is in no other list, with its path."""
        keys: list[str] = []
        for event, value in self._events:
            self._unparsed = 0
            if event == "start_map":
                keys.append("")
            elif event == "map_key":
                keys[-1] = value
            elif event == "end_map":
                keys.pop()
            elif event == "start_array":
                items = self.items(keys[-1] if keys else "text")
                yield ".".join(keys), items
                deque(items, maxlen=0)
            if len(keys) > limits.MAX_DEPTH:
                raise InputError(f"{self.name}: {limits.TOO_DEEP}")

    def items(self, key: str) -> Iterator[Row]:
        """The values up to the end of a list, or of the file. A string gets the name `key`."""
        for number, first in enumerate(self._events, 1):
            if first[0] == "end_array":
                return
            place, self._unparsed = f"item {number}", 0
            value, cause = _build(chain([first], self._events))
            if isinstance(value, dict | str) and not cause:
                yield Row(place, value if isinstance(value, dict) else {key: value})
            else:
                fault = f"{self.name}, {place}: {cause or 'not a JSON object or a text'}"
                yield Row(place, {"raw": None if cause else value}, fault)

    def _parse(self, blocks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
        events = ijson.sendable_list()
        parser, line = ijson.basic_parse_coro(events, multiple_values=True), 1
        try:
            for block in filter(None, _whole_characters(blocks)):
                self._unparsed += len(block)
                if self._unparsed > limits.MAX_ROW_CHARACTERS:
                    raise InputError(f"{self.name}, line {line}: {limits.TOO_LONG}")
                for piece in block.splitlines(keepends=True):  # so that a fault has its line
                    parser.send(piece)
                    line += piece.endswith(b"\n")
                yield from events
                events.clear()
            parser.close()
        except (ijson.JSONError, UnicodeDecodeError) as error:
            said = error.args[0]
            cause = said.decode(errors="replace") if isinstance(said, bytes) else str(error)
            cause = " ".join(cause.partition("(right here)")[0].split())
            raise InputError(f"{self.name}, line {line}: not JSON ({cause})") from error
        yield from events


def _whole_characters(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """A post that was cut inside an emoji has half a surrogate pair, which ijson misreads."""
    rest = b""
    for block in blocks:
        block = rest + block
        end = max(len(block) - _LONGEST_ESCAPE, 0)
        mended = bytearray(block)
        for escape in _ESCAPE.finditer(block):
            if escape.start() >= end:
                break
            end = max(end, escape.end())
            if escape["half"]:
                mended[escape.start() : escape.end()] = rb"\ufffd"
        yield bytes(mended[:end])
        rest = block[end:]
    yield _ESCAPE.sub(lambda escape: rb"\ufffd" if escape["half"] else escape[0], rest)


def _build(events: Iterable[tuple[str, Any]]) -> tuple[Any, str]:
    """One value, and the limit that it is past, if any."""
    builder, depth, values, cause = ijson.ObjectBuilder(), 0, 0, ""
    for event, value in events:
        depth += _LEVELS.get(event, 0)
        values += event not in ("map_key", "end_map", "end_array")
        if depth > limits.MAX_DEPTH or values > limits.MAX_ROW_VALUES:
            cause = cause or (
                limits.TOO_DEEP if depth > limits.MAX_DEPTH else limits.TOO_MANY_VALUES
            )
        if not cause:
            builder.event(event, float(value) if isinstance(value, Decimal) else value)
        if not depth:
            break
    return builder.value, cause
