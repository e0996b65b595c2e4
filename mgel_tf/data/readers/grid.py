"""Finds the header in a grid of cells, from a CSV file or a sheet, and names the cells below it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mgel_tf.data.readers.columns import (
    TEXT_NAMES,
    find_text_column,
    fold,
    is_surely_header,
    unique_names,
)
from mgel_tf.data.readers.limits import MAX_ROW_VALUES, TOO_MANY_VALUES
from mgel_tf.data.readers.table import BadLine, ReadOptions, Row, Table
from mgel_tf.errors import InputError

log = logging.getLogger(__name__)

HEADER_REACH = 30  # how many lines down a header may stand
Record = tuple[str, Sequence[Any]]  # its place and its cells


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def filled(cells: Iterable[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def is_prose(cells: Sequence[Any]) -> bool:
    """People put a space after a comma, as in the title "Comments, May". Programs seldom do."""
    return any(isinstance(cell, str) and cell[:1] == " " and cell.strip() for cell in cells[1:])


def find_header(name: str, head: Sequence[Sequence[Any]], text_column: str | None) -> int | None:
    """The position of the row that names the text column. What is above it is a title."""
    wanted = {fold(text_column)} if text_column else TEXT_NAMES
    names = [{fold(cell) for cell in cells if not is_blank(cell)} for cells in head]
    named = [position for position, own in enumerate(names) if own & wanted]
    widths = list(map(filled, head))
    tight = next((n for n in named if widths[n] > 1 and not is_prose(head[n])), 0)
    for n in range(tight):
        if is_prose(head[n]) and not is_surely_header(names[n]):
            widths[n] = 1  # a title with a comma in it

    def follows_a_title(n: int) -> bool:
        remarks = all(str(cells[0]).startswith("#") for cells in head[:n] if filled(cells))
        return remarks or not widths[n - 1] or sum(map(bool, widths[:n])) == 1

    # Below a row as wide as itself, a "comment" is more likely a value than a name.
    wide = [
        n
        for n in named
        if widths[n] > 1
        and (text_column or widths[n] > max(widths[:n], default=0) or is_surely_header(names[n]))
    ]
    lone = [n for n in named if widths[n] == 1 and (text_column or follows_a_title(n))]
    if len(lone) > 1 and names[lone[1]] == {"text"} != names[lone[0]] and follows_a_title(lone[1]):
        del lone[0]  # the title "Comments", over a single column
    if not (wide and lone and lone[0] < wide[0]):
        return next(iter(wide or lone), None)
    # "Comments" stands alone above: either a title, or the header of a single column.
    if is_surely_header(names[wide[0]]) or ("text" in names[wide[0]] - names[lone[0]]):
        return wide[0]
    if names[lone[0]] == {"text"}:
        return lone[0]
    if follows_a_title(wide[0]):
        return wide[0]
    raise InputError(
        f"{name}: either row {lone[0] + 1} or row {wide[0] + 1} could be the header; name the"
        " text column with --text_column, or remove the title"
    )


def grid_table(
    name: str, records: Iterator[Record], skip: int, options: ReadOptions, *, pad: bool
) -> Table:
    """Makes a table of records whose header comes after `skip` others.

    With `pad`, a short row is filled with empty cells. Without it, it is an error.
    """
    titles = sum(filled(next(records)[1]) > 0 for _ in range(skip))
    first = next((record for record in records if filled(record[1])), None)
    if first is None:
        raise InputError(f"{name} is empty")
    if isinstance(first[1][0], BadLine):
        raise InputError(first[1][0].fault)
    if len(first[1]) > MAX_ROW_VALUES:
        raise InputError(f"{name}, {first[0]}: {TOO_MANY_VALUES}")
    if titles:
        log.info("%s: the header is %s; the text above it is left out", name, first[0])
    if options.header:
        columns, repeated = unique_names(_column_names(first[1]))
    else:
        columns, repeated = [str(number) for number in range(1, len(first[1]) + 1)], frozenset()
    lone = columns[0] if len(columns) == 1 and not options.header else None
    text_column = find_text_column(columns, options.text_column or lone, name)

    def rows() -> Iterator[Row]:
        if not options.header:
            yield _row(name, first, columns, len(first[1]), pad)
        for record in records:
            if filled(record[1]):
                yield _row(name, record, columns, len(first[1]), pad)

    return Table(name, rows(), text_column, columns, repeated=repeated)


def _column_names(header: Sequence[Any]) -> list[str]:
    last = max(number for number, cell in enumerate(header, 1) if not is_blank(cell))
    return [
        f"column_{number}" if is_blank(cell) else str(cell).strip()
        for number, cell in enumerate(header[:last], 1)
    ]


def _row(name: str, record: Record, columns: Sequence[str], width: int, pad: bool) -> Row:
    place, cells = record
    if isinstance(cells[0], BadLine):
        return Row.unread(place, cells[0], cells[0].fault)
    if not pad and len(cells) != width:
        fault = (
            f"{name}, {place}: {len(cells)} cells where {width} were expected; put a text that"
            " holds the separator or a line break in double quotes"
        )
        return Row.unread(place, cells, fault)
    if filled(cells[len(columns) :]):
        fault = f"{name}, {place}: a value stands right of the last named column"
        return Row.unread(place, cells, fault)
    return Row(
        place, dict(zip(columns, [*cells, *[None] * (len(columns) - len(cells))], strict=False))
    )
