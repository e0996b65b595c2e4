"""Opens a file, or standard input, as a table."""

import contextlib
import csv
import dataclasses
import gzip
import io
import json
import logging
import sys
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from mgel_tf.data.readers.columns import LABEL_NAMES, find_text_column, fold
from mgel_tf.data.readers.delimited import SEPARATORS, read_delimited
from mgel_tf.data.readers.grid import find_header
from mgel_tf.data.readers.lines import read_jsonl, read_lines, read_plain, sound
from mgel_tf.data.readers.table import ReadOptions, Row, Table
from mgel_tf.errors import InputError

log = logging.getLogger(__name__)

_FORMAT_OF = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
}
_UNREAD = (".xls", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst")
Opener = Callable[[str], IO[bytes]]


def _local(path: str) -> IO[bytes]:
    return open(path, "rb")


def open_file(path: str, options: ReadOptions, opener: Opener = _local) -> Table:
    """Opens `path` ("-" is standard input). The file closes when its rows end."""
    name = "standard input" if path == "-" else path
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    if suffix in _UNREAD:
        raise InputError(
            f"{name}: {suffix} files are not read; unpack it, or save it as CSV or XLSX"
        )
    with reading(name), contextlib.ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(opener(path))
        if path.lower().endswith(".gz"):
            stream = stack.enter_context(gzip.open(stream))
        table = _read(name, stream, options.input_format or _FORMAT_OF.get(suffix), options)
        still_open = stack.pop_all()

    def rows() -> Iterator[Row]:
        with reading(name), still_open:
            for row in table.rows:
                if row.fault and not options.keep_bad_rows:
                    raise InputError(row.fault)
                yield row

    return dataclasses.replace(table, rows=rows())


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Damage shows as whatever the gzip, zip, XML or Arrow library happens to raise."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {name}: {cause}") from error


def _read(name: str, stream: IO[bytes], form: str | None, options: ReadOptions) -> Table:
    if form == "parquet":
        return _read_parquet(name, stream, options)
    if form == "xlsx":
        from mgel_tf.data.readers.workbooks import read_xlsx

        return read_xlsx(name, stream, options)
    text = io.TextIOWrapper(stream, "utf-8-sig", errors="surrogateescape", newline="")
    lines = read_lines(name, text) if options.keep_bad_rows else sound(read_lines(name, text))
    if form is None:
        first = list(islice(lines, 1))
        lines = chain(first, lines)
        form = _format_of_line("".join(first), options)
        if form != "lines":
            log.info("Reading %s as a table (--input_format=lines reads a text a line)", name)
    if form == "lines":
        return read_plain(name, lines)
    if form == "jsonl":
        return read_jsonl(name, lines, options)
    return read_delimited(name, lines, "\t" if form == "tsv" else ",", options)


def _format_of_line(first: str, options: ReadOptions) -> str:
    """Without a telling extension, the first line decides."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(json.loads(first), dict):
            return "jsonl"
    rows = [next(csv.reader([first[:10_000]], delimiter=s), []) for s in SEPARATORS]
    # "Great, post" is a post: a program puts no space after its separator.
    tight = [cells for cells in rows if not any(cell.startswith(" ") for cell in cells)]
    named = [cells for cells in rows if LABEL_NAMES & set(map(fold, cells))]
    is_header = any(len(cells) > 1 and find_header([cells], None) == 0 for cells in tight + named)
    if is_header or options.text_column or options.label_columns:
        return "tsv" if "\t" in first else "csv"
    return "lines"


def _read_parquet(name: str, stream: IO[bytes], options: ReadOptions) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    columns = file.schema_arrow.names
    records = (cells for batch in file.iter_batches(1024) for cells in batch.to_pylist())
    rows = (Row(f"row {number}", cells) for number, cells in enumerate(records, 1))
    return Table(name, rows, find_text_column(columns, options.text_column, name), columns)
