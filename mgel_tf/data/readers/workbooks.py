"""XLSX workbooks."""

import logging
import re
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from mgel_tf.data.readers.columns import fold
from mgel_tf.data.readers.grid import HEADER_REACH, Record, filled, find_header, grid_table
from mgel_tf.data.readers.limits import MAX_EXPANSION, MAX_ROW_CHARACTERS, TOO_LONG, TOO_PACKED
from mgel_tf.data.readers.table import ReadOptions, Table
from mgel_tf.errors import InputError, listed, quoted

log = logging.getLogger(__name__)

_NO_RESULT = (None, "#NAME?")
_MAX_ROWS = 1 << 20  # Excel's own limit
_PART_OF_ROWS = re.compile(r".*(worksheets/[^/]*|sharedstrings)\.xml", re.IGNORECASE)


def read_xlsx(name: str, stream: IO[bytes], options: ReadOptions) -> Table:
    """Reads the sheet that `--sheet` names, or the only one with a text column."""
    _require_bounded(name, stream)
    values, formulas = (
        openpyxl.load_workbook(stream, read_only=True, data_only=cached) for cached in (True, False)
    )
    sheets = {sheet.title: _records(sheet, formulas[sheet.title]) for sheet in values.worksheets}
    heads = {title: list(islice(records, HEADER_REACH)) for title, records in sheets.items()}
    headers = {
        title: find_header(name, [cells for _, cells in head], options.text_column)
        for title, head in heads.items()
        if options.header
    }
    if options.sheet:
        chosen = [title for title in sheets if fold(title) == fold(options.sheet)]
        if not chosen:
            raise InputError(
                f"{name} has no sheet {quoted(options.sheet)}; it has {listed(sheets)}"
            )
    else:
        widths = {t: max((filled(c) for _, c in head), default=0) for t, head in heads.items()}
        chosen = [title for title, position in headers.items() if position is not None]
        chosen = chosen or [title for title in sheets if widths[title]]
        # A page of notes may be headed "Comments", while the table is on another sheet.
        if not options.text_column and all(widths[title] == 1 for title in chosen):
            chosen += [title for title in sheets if widths[title] > 1]
    if len(chosen) > 1:
        raise InputError(f"{name} has the sheets {listed(chosen)}; choose one with --sheet")
    title = chosen[0] if chosen else next(iter(sheets))
    if len(sheets) > 1 and not options.sheet:
        log.info(
            "%s: reading the sheet %s of %s (see --sheet)", name, quoted(title), listed(sheets)
        )
    records = chain(heads[title], sheets[title])
    return grid_table(name, records, headers.get(title) or 0, options, pad=True)


def _require_bounded(name: str, stream: IO[bytes]) -> None:
    """openpyxl holds a whole row, and all of the parts that are no sheets."""
    with zipfile.ZipFile(stream) as archive:
        for part in (part for part in archive.infolist() if part.file_size > MAX_ROW_CHARACTERS):
            if part.file_size > MAX_EXPANSION * part.compress_size:
                raise InputError(f"{name}: {TOO_PACKED}")
            if _PART_OF_ROWS.fullmatch(part.filename):
                with archive.open(part) as xml:
                    while len(block := xml.read(MAX_ROW_CHARACTERS)) == MAX_ROW_CHARACTERS:
                        if b"row>" not in block and b"si>" not in block:
                            raise InputError(f"{name}, a row: {TOO_LONG}")


def _records(values: Any, formulas: Any) -> Iterator[Record]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some programs record a size that leaves rows out
    for number, pair in enumerate(zip(values.values, formulas.values, strict=True), 1):
        if number > _MAX_ROWS:
            raise ValueError(f"it is past the limit of {_MAX_ROWS:,} rows a sheet")
        # A post that begins with "=" is often stored as a formula that has no result.
        cells = [
            typed if value in _NO_RESULT else value for value, typed in zip(*pair, strict=True)
        ]
        yield f"row {number}", [unescape(c) if isinstance(c, str) else c for c in cells]
