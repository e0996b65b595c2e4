"""CSV and TSV, with whichever separator the header has."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

from mgel_tf.data.readers.grid import HEADER_REACH, Record, filled, find_header, grid_table
from mgel_tf.data.readers.lines import MAX_LINE_CHARACTERS
from mgel_tf.data.readers.table import BadLine, ReadOptions, Table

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
    taken: list[str] = []  # the lines of the row in hand
    again: list[str] = []  # those to be read once more, the last first

    def pull() -> str | None:
        if (line := again.pop() if again else next(lines, None)) is not None:
            taken.append(line)
        return line

    def new_reader() -> Iterator[list[str]]:
        feed = iter(pull, None)
        return csv.reader(feed, delimiter=layout.separator, skipinitialspace=spaced, strict=True)

    reader, line = new_reader(), layout.lines_above + 1
    for row in count(layout.rows_above + 1):
        place = f"row {row}" if row == line else f"row {row} (line {line})"
        try:
            cells, fault = next(reader, None), ""
        except csv.Error as error:
            # An open quote has swallowed the rows after its own.
            again += reversed(taken[1:])
            del taken[1:]
            reader, cells = new_reader(), []
            fault = (
                f"{name}, {place}: broken quoting ({error}); close the quote, and write a quote"
                ' inside a quoted text as ""'
            )
        if cells is None:
            return
        fault = next((own.fault for own in taken if isinstance(own, BadLine)), fault)
        yield place, [BadLine.of("".join(taken), fault)] if fault else cells
        line += len(taken)
        taken.clear()


def _with_tsv_quotes_mended(lines: Iterator[str], width: int) -> Iterator[str]:
    """Quotes the cells of a line whose quotes are only text.

    Many TSV files have no quoting, and a post that opens with a quote would swallow the rows
    after it. A quote is text if it does not close properly on its line, and both that line and
    the next have a whole row's tabs.
    """
    inside = False
    for line, following in _with_following(lines):
        whole = not (inside or isinstance(line, BadLine)) and line.count("\t") == width - 1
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
