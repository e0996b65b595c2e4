"""Finds the header in a grid of cells, from a CSV file or a sheet, and names the cells below it."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mgel_tf.data.readers.columns import LABEL_NAMES, TEXT_NAMES, find_text_column, fold
from mgel_tf.data.readers.table import BadLine, ReadOptions, Row, Table
from mgel_tf.errors import InputError, quoted

log = logging.getLogger(__name__)

HEADER_REACH = 30  # how many lines down a header may stand
Record = tuple[str, Sequence[Any]]  # its place and its cells


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def filled(cells: Iterable[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def find_header(head: Sequence[Sequence[Any]], text_column: str | None) -> int | None:
    """The position of the row that names the text column. What is above it is a title."""
    wanted = {fold(text_column)} if text_column else TEXT_NAMES
    found, widest_above = [], 0
    for position, cells in enumerate(head):
        names = {fold(cell) for cell in cells}
        # Below a row as wide as itself, a lone "comment" is more likely a value than a name.
        apart = position > 0 and not filled(head[position - 1])
        plausible = (
            text_column
            or filled(cells) > widest_above
            or (filled(cells) == 1 and (apart or position == 1))
        )
        if names & wanted and (plausible or names & LABEL_NAMES):
            found.append(position)
        widest_above = max(widest_above, filled(cells))
    # A title may be just the word "Comments".
    return min(found, key=lambda position: filled(head[position]) < 2, default=None)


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
    if titles:
        log.info("%s: the header is %s; the text above it is left out", name, first[0])
    if options.header:
        columns = _column_names(name, first[1])
    else:
        columns = [str(number) for number in range(1, len(first[1]) + 1)]
    lone = columns[0] if len(columns) == 1 and not options.header else None
    text_column = find_text_column(columns, options.text_column or lone, name)

    def rows() -> Iterator[Row]:
        if not options.header:
            yield _row(name, first, columns, len(first[1]), pad)
        for record in records:
            if filled(record[1]):
                yield _row(name, record, columns, len(first[1]), pad)

    return Table(name, rows(), text_column, columns)


def _column_names(name: str, header: Sequence[Any]) -> list[str]:
    last = max(number for number, cell in enumerate(header, 1) if not is_blank(cell))
    columns = [
        f"column_{number}" if is_blank(cell) else str(cell).strip()
        for number, cell in enumerate(header[:last], 1)
    ]
    repeated, count = Counter(map(fold, columns)).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{name} has {count} columns named {quoted(repeated)}; rename them,"
            " or add --noheader if its first row is no header"
        )
    return columns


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
