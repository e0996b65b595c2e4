"""CSV and TSV, with whichever separator the header has."""

import contextlib
import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from mgel_tf.data.readers import limits
from mgel_tf.data.readers.grid import (
    HEADER_REACH,
    Record,
    filled,
    find_header,
    grid_table,
    is_prose,
)
from mgel_tf.data.readers.table import BadLine, ReadOptions, Table

SEPARATORS = ",\t;|"
_SAMPLED_LINES = 100
_HEADER_CHARACTERS = 100_000  # of each line, in which the header is looked for


class _Layout(NamedTuple):
    separator: str
    header: Sequence[str]
    lines_above: int
    rows_above: int
    names_text: bool

    def likelihood(self) -> tuple[bool, ...]:
        wide = filled(self.header) > 1
        return self.names_text, wide, wide and not is_prose(self.header), len(self.header) > 1


def read_delimited(name: str, lines: Iterator[str], usual: str, options: ReadOptions) -> Table:
    """Reads a table whose separator is `usual`, unless its header shows another."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_CHARACTERS))
    head = list(islice(lines, HEADER_REACH))
    layouts = [_layout(name, head, separator, options) for separator in usual + SEPARATORS]
    layout = max(layouts, key=_Layout.likelihood)
    above = list(csv.reader(head[: layout.lines_above], delimiter=layout.separator))
    titles = (("", cells) for cells in above)
    records = _Parser(name, layout, options).records(chain(head[layout.lines_above :], lines))
    return grid_table(name, chain(titles, records), len(above), options, pad=False)


def _layout(name: str, head: Sequence[str], separator: str, options: ReadOptions) -> _Layout:
    reader = csv.reader((line[:_HEADER_CHARACTERS] for line in head), delimiter=separator)
    parsed = [(cells, reader.line_num) for cells in reader]
    grid = [[cell.replace('"', "") for cell in cells] for cells, _ in parsed]
    found = find_header(name, grid, options.text_column) if options.header else None
    position = found or next((n for n, cells in enumerate(grid) if filled(cells)), 0)
    lines_above = parsed[position - 1][1] if position else 0
    header = parsed[position][0] if parsed else []
    return _Layout(separator, header, lines_above, position, found is not None)


class _PastLimit(Exception):
    pass


class _Parser:
    """Reads on after a bad row. No line is parsed more than three times, however it is broken."""

    def __init__(self, name: str, layout: _Layout, options: ReadOptions) -> None:
        self._name, self._layout, self._told = name, layout, options.input_format
        self._reads_on = options.keep_bad_rows
        self._row, self._line = layout.rows_above, layout.lines_above
        header = layout.header
        self._spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
        self._taken: list[str] = []  # the lines of the row in hand
        self._again: list[str] = []  # a line to read once more

    def records(self, lines: Iterator[str]) -> Iterator[Record]:
        taken = self._taken
        while True:
            try:
                for cells in self._reader(self._feed(lines)):
                    if len(taken) > 1 and self._may_be_rows():
                        yield from self._ambiguous()
                    else:
                        yield self._record(taken, cells)
                    taken.clear()
                return
            except _PastLimit as limit:
                if self._is_one_row():
                    yield self._past_limit(lines if self._reads_on else iter(()), str(limit))
                else:
                    yield from self._line_by_line()
            except csv.Error:
                yield from self._line_by_line()
            taken.clear()

    def _reader(self, lines: Iterable[str]) -> Iterator[list[str]]:
        separator = self._layout.separator
        return csv.reader(lines, delimiter=separator, skipinitialspace=self._spaced, strict=True)

    def _feed(self, lines: Iterator[str]) -> Iterator[str]:
        taken, size, again, self._again = self._taken, 0, self._again, []
        for line in chain(again, lines):
            if not taken and line.isspace():
                self._row, self._line = self._row + 1, self._line + 1
                continue
            size = len(line) + (size if taken else 0)
            taken.append(line)
            if size > limits.MAX_ROW_CHARACTERS:
                raise _PastLimit(limits.TOO_LONG)
            if len(taken) > limits.MAX_ROW_LINES:
                raise _PastLimit(limits.TOO_MANY_LINES)
            yield line

    def _record(self, lines: Sequence[str], cells: Sequence[str], cause: str = "") -> Record:
        row, line = self._row + 1, self._line + 1
        self._row, self._line = row, self._line + len(lines)
        place = f"row {row}" if row == line else f"row {row} (line {line})"
        fault = f"{self._name}, {place}: {cause}" if cause else ""
        fault = next((own.fault for own in lines if isinstance(own, BadLine)), fault)
        return place, [BadLine.of("".join(lines), fault)] if fault else cells

    def _line_by_line(self) -> Iterator[Record]:
        """An open quote has swallowed the rows after its own. The last may open a sound one."""
        if len(self._taken) > 1:
            self._again = [self._taken.pop()]
        return map(self._alone, self._taken)

    def _alone(self, line: str) -> Record:
        try:
            return self._record([line], next(self._reader([line])))
        except csv.Error as error:
            if self._is_unquoted_row(line):
                return self._record([line], line.rstrip("\r\n").split("\t"))
            mend = 'close the quote, and write a quote inside a quoted text as ""'
            return self._record([line], [], f"broken quoting ({error}); {mend}")

    def _is_unquoted_row(self, line: str) -> bool:
        """Many TSV files have no quoting, so that a quote in them is only text."""
        return self._layout.separator == "\t" and line.count("\t") == len(self._layout.header) - 1

    def _may_be_rows(self) -> bool:
        lines = (line for line in self._taken if line.strip("\r\n"))
        return self._told != "csv" and all(map(self._is_unquoted_row, lines))

    def _ambiguous(self) -> Iterable[Record]:
        if self._told == "tsv":
            return map(self._alone, self._taken)
        cause = (
            f"a quote opens here and closes {len(self._taken) - 1:,} lines on, yet each line could"
            " be a row; add --input_format=tsv if they are rows, or --input_format=csv if they are"
            " one text"
        )
        return [self._record(self._taken, [], cause)]

    def _is_one_row(self) -> bool:
        """Whether the lines in hand look like a long row, and not like rows after an open quote."""
        sample = list(islice(filter(str.strip, self._taken), 1, _SAMPLED_LINES))
        rows = sum(map(self._is_whole_row, sample))
        return self._taken[0].count('"') % 2 == 1 and rows <= len(sample) / 2

    def _is_whole_row(self, line: str) -> bool:
        with contextlib.suppress(csv.Error):
            return len(next(self._reader([line]))) == len(self._layout.header)
        return False

    def _past_limit(self, lines: Iterator[str], cause: str) -> Record:
        """One fault for the whole row. Its end is where its quotes pair up."""
        quotes, skipped = sum(line.count('"') for line in self._taken), len(self._taken) - 1
        while quotes % 2 and (line := next(lines, "")):
            quotes += line.count('"')
            skipped += 1
        record = self._record(self._taken[:1], [], cause)
        self._line += skipped
        return record
