"""The comments in WordPress's XML export (WXR)."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NoReturn
from xml.parsers import expat

from mgel_tf.data.readers import limits
from mgel_tf.data.readers.columns import find_column
from mgel_tf.data.readers.lines import TextFile
from mgel_tf.data.readers.table import ReadOptions, Row, Table
from mgel_tf.errors import InputError

_NAMESPACE = "//wordpress.org/export/"  # its version follows


def read_wordpress(file: TextFile, options: ReadOptions) -> Table:
    rows = _Parser(file.name).rows(file.blocks())
    first = next(rows, None) or _refuse(file.name)
    column = "comment_content"
    if options.text_column:
        column = find_column(options.text_column, first.cells, file.name)
    return Table(file.name, chain([first], rows), column)


def _refuse(name: str) -> NoReturn:
    raise InputError(
        f"{name} is no WordPress export with comments, and other XML is not read;"
        " save its texts as CSV or JSON"
    )


class _Parser:
    """A row is the fields of a <wp:comment>, and the id of its post."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._open: list[str] = []  # WordPress's own elements by their names, and others as ""
        self._post: dict[str, str] = {}
        self._cells: dict[str, str] = {}
        self._text: list[str] = []
        self._size = 0  # of the comment in hand
        self._done: list[Row] = []
        self._expat = expat.ParserCreate("utf-8", namespace_separator=" ")
        self._expat.StartElementHandler, self._expat.EndElementHandler = self._start, self._end
        self._expat.CharacterDataHandler, self._expat.buffer_text = self._characters, True
        # WordPress writes no document type, and without one no entity can be declared.
        self._expat.StartDoctypeDeclHandler = lambda *_: _refuse(name)

    def rows(self, blocks: Iterator[bytes]) -> Iterator[Row]:
        fed = 0
        try:
            for block in chain([next(blocks).lstrip()], blocks):  # plugins print blank lines first
                self._expat.Parse(block)
                if (
                    fed := fed + len(block)
                ) - self._expat.CurrentByteIndex > limits.MAX_ROW_CHARACTERS:
                    raise InputError(f"{self._where()}: {limits.TOO_LONG}")
                yield from self._done
                self._done.clear()
            self._expat.Parse(b"", True)
        except expat.ExpatError as error:
            raise InputError(f"{self._name} is not well-formed XML: {error}") from error
        yield from self._done

    def _start(self, tag: str, _: Any) -> None:
        if not self._open and tag != "rss":
            _refuse(self._name)
        if len(self._open) == limits.MAX_DEPTH:
            raise InputError(f"{self._where()}: {limits.TOO_DEEP}")
        if "comment" not in self._open:
            self._cells, self._size = {}, 0
        if tag == "item":
            self._post = {}
        if self._open[-1:] == ["comment"] or "comment" not in self._open:
            self._text = []
        self._open.append(tag.rpartition(" ")[2] if _NAMESPACE in tag else "")

    def _characters(self, text: str) -> None:
        if "comment" in self._open or self._open[-1] == "post_id":
            self._size += len(text)
            if self._size <= limits.MAX_ROW_CHARACTERS:
                self._text.append(text)

    def _end(self, _: str) -> None:
        name = self._open.pop()
        if self._open[-1:] == ["comment"] and name not in ("", "commentmeta"):
            self._cells[name], self._size = "".join(self._text), self._size + len(name)
        elif name == "post_id":
            self._post = {name: "".join(self._text)}
        elif name == "comment":
            place, cells = f"line {self._expat.CurrentLineNumber}", self._post | self._cells
            long = self._size > limits.MAX_ROW_CHARACTERS
            self._done.append(Row(place, cells, f"{self._where()}: {limits.TOO_LONG}" * long))

    def _where(self) -> str:
        return f"{self._name}, line {self._expat.CurrentLineNumber}"
