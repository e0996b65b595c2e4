"""CSV and TSV, with whichever separator the header has."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from mgel_tf.data.grid import HEADER_REACH, Record, filled, find_header, grid_table
from mgel_tf.data.lines import MAX_LINE_CHARACTERS
from mgel_tf.data.table import ReadOptions, Table
from mgel_tf.errors import InputError

SEPARATORS = ",\t;|"


class _Layout(NamedTuple):
    separator: str
    header: Sequence[str]
    lines_above: int
    rows_above: int
    names_text: bool


def read_delimited(name: str, lines: Iterator[str], usual: str, options: ReadOptions) -> Table:
    """Reads a table whose separator is `usual`, unless its header shows another."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    head = list(islice(lines, HEADER_REACH))
    layouts = [_layout(head, separator, options) for separator in usual + SEPARATORS]
    layout = max(layouts, key=lambda x: (x.names_text, filled(x.header) > 1, len(x.header) > 1))
    above = list(csv.reader(head[: layout.lines_above], delimiter=layout.separator))
    titles = (("", cells) for cells in above)
    records = _records(name, chain(head[layout.lines_above :], lines), layout)
    return grid_table(name, chain(titles, records), len(above), options, pad=False)


def _layout(head: Sequence[str], separator: str, options: ReadOptions) -> _Layout:
    reader = csv.reader(head, delimiter=separator)
    parsed = [(cells, reader.line_num) for cells in reader]
    grid = [[cell.strip(' "') for cell in cells] for cells, _ in parsed]
    found = find_header(grid, options.text_column) if options.header else None
    position = found or next((n for n, cells in enumerate(grid) if filled(cells)), 0)
    lines_above = parsed[position - 1][1] if position else 0
    header = parsed[position][0] if parsed else []
    return _Layout(separator, header, lines_above, position, found is not None)


def _records(name: str, lines: Iterator[str], layout: _Layout) -> Iterator[Record]:
    spaced = len(layout.header) > 1 and all(cell.startswith(" ") for cell in layout.header[1:])
    if layout.separator == "\t":
        lines = _with_tsv_quotes_mended(lines, len(layout.header))
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=spaced, strict=True)
    row = layout.rows_above
    while True:
        row += 1
        line = layout.lines_above + reader.line_num + 1
        place = f"row {row}" if row == line else f"row {row} (line {line})"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise InputError(
                f"{name}, {place}: broken quoting ({error}); close the quote, and write a quote"
                ' inside a quoted text as ""'
            ) from error
        if cells is None:
            return
        yield place, cells


def _with_tsv_quotes_mended(lines: Iterator[str], width: int) -> Iterator[str]:
    """Quotes the cells of a line whose quotes are only text.

    Many TSV files have no quoting, and a post that opens with a quote would swallow the rows
    after it. A quote is text if it does not close properly on its line, and both that line and
    the next have a whole row's tabs.
    """
    inside = False
    for line, following in _with_following(lines):
        whole = not inside and line.count("\t") == width - 1
        if whole and '"' in line and _quotes_are_text(line, following, width):
            cells = line.rstrip("\r\n").split("\t")
            line = "\t".join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"
        elif '"' in line:
            inside = _parse('"' + line if inside else line) == "open"
        yield line


def _with_following(lines: Iterator[str]) -> Iterator[tuple[str, str | None]]:
    """Each line, beside the next that is not blank."""
    waiting: list[str] = []
    for line in lines:
        if line.strip("\r\n"):
            yield from ((earlier, line) for earlier in waiting)
            waiting = []
        waiting.append(line)
    yield from ((earlier, None) for earlier in waiting)


def _quotes_are_text(line: str, following: str | None, width: int) -> bool:
    state = _parse(line)
    if state != "open":
        return state == "broken"
    return following is None or (width > 1 and following.count("\t") == width - 1)


def _parse(line: str) -> str:
    """Whether a line's quotes are "closed", "open" at its end, or "broken"."""
    reader = csv.reader([line, '"'], delimiter="\t", strict=True)
    try:
        next(reader)
    except csv.Error:
        return "broken"
    return "closed" if reader.line_num == 1 else "open"
