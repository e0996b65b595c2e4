"""Opens a file, or standard input, as a table."""

import contextlib
import csv
import dataclasses
import logging
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

from mgel_tf.data.readers.columns import TEXT_NAMES, fold, is_surely_header
from mgel_tf.data.readers.compression import decompressed
from mgel_tf.data.readers.delimited import SEPARATORS, read_delimited
from mgel_tf.data.readers.grid import is_prose
from mgel_tf.data.readers.json_rows import read_json, read_jsonl
from mgel_tf.data.readers.lines import TextFile, read_plain
from mgel_tf.data.readers.table import ReadOptions, Row, Table
from mgel_tf.data.readers.wordpress import read_wordpress
from mgel_tf.errors import InputError, quoted

log = logging.getLogger(__name__)

_EXTENSIONS = {
    "csv": ".csv",
    "tsv": ".tsv .tab",
    "jsonl": ".jsonl .ndjson",
    "json": ".json",
    "xml": ".xml .wxr",
    "parquet": ".parquet .pq",
    "xlsx": ".xlsx .xlsm",
    "unread": ".xls .xlsb .ods .numbers .doc .docx .odt .rtf .pdf .html .htm .xhtml .mbox .eml"
    " .yaml .yml .toml .ini .js .sql .db .sqlite .tar .tgz .7z .rar .avro .orc .arrow .feather",
}
_FORMAT_OF = {suffix: form for form, own in _EXTENSIONS.items() for suffix in own.split()}
_JSON = re.compile(r'\s*(\{\s*("|$)|\[\s*([{\["]|$))')  # and not "[deleted]"
_XML = re.compile(r"\s*<(\?xml|!doctype|rss\b|html\b|\w+[^>]* xmlns|[\w:]+>\s*$)", re.IGNORECASE)
_SNIFFED, _TITLE_LINES = 10_000, 5  # characters, and lines
Opener = Callable[[str], IO[bytes]]


def _local(path: str) -> IO[bytes]:
    return open(path, "rb")


def open_file(path: str, options: ReadOptions, opener: Opener = _local) -> Table:
    """Opens `path` ("-" is standard input). The file closes when its rows end."""
    name = "standard input" if path == "-" else path
    with reading(name), contextlib.ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(opener(path))
        inner, suffix = decompressed(name, stream, stack)
        form = options.input_format or _FORMAT_OF.get(suffix)
        if form in ("parquet", "xlsx") and (inner is not stream or not stream.seekable()):
            # These are read out of order, and each step back would unpack the file again.
            shutil.copyfileobj(inner, inner := stack.enter_context(tempfile.TemporaryFile()))
        table = _read(name, inner, suffix, form, options)
        table.require_single(table.text_column)
        if not options.text_column and fold(table.text_column) != "text":
            log.info("%s: the text is the column %s", name, quoted(table.text_column))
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


def _read(
    name: str, stream: IO[bytes], suffix: str, form: str | None, options: ReadOptions
) -> Table:
    if form == "unread":
        raise InputError(f"{name}: {suffix} files are not read; save it as CSV, JSON or XLSX")
    if form == "parquet":
        from mgel_tf.data.readers.parquet import read_parquet

        return read_parquet(name, stream, options)
    if form == "xlsx":
        from mgel_tf.data.readers.workbooks import read_xlsx

        return read_xlsx(name, stream, options)
    file = TextFile(name, stream, options.encoding)
    form = form or _format_of(file, suffix, options)
    if parse := {"json": read_json, "jsonl": read_jsonl, "xml": read_wordpress}.get(form):
        return parse(file, options)
    lines = file.lines(options.keep_bad_rows)
    if form == "lines":
        return read_plain(name, lines)
    return read_delimited(name, lines, "\t" if form == "tsv" else ",", options)


def _format_of(file: TextFile, suffix: str, options: ReadOptions) -> str:
    """Without a telling extension, the first lines that are not blank decide."""
    head = file.peek(_SNIFFED)[:_SNIFFED]
    first, *others = [line for line in re.split("[\r\n]", head) if line.strip()] or [""]
    form = "json" if _JSON.match(first) else "xml" if _XML.match(first) else _table_format(first)
    if form == "lines":  # a title may stand above the header
        below = (_table_format(line, sure=True) for line in others[:_TITLE_LINES])
        form = next((own for own in below if own != "lines"), form)
    if options.text_column or options.labelled:  # lines have no columns
        return form if form not in ("lines", "unsure") else "tsv" if "\t" in first else "csv"
    if form == "lines":
        return form
    if suffix == ".txt":
        log.warning("%s is read as a text to a line; for a table, see --input_format", file.name)
        return "lines"
    if form == "unsure":
        raise InputError(
            f"{file.name}: its first line may be a header or a text; choose with"
            " --input_format=csv or --input_format=lines"
        )
    log.info("Reading %s as %s (--input_format=lines reads a text a line)", file.name, form.upper())
    return form


def _table_format(line: str, sure: bool = False) -> str:
    """What a line heads: "csv", "tsv", "lines", or "unsure". `sure` allows no doubt."""
    for separator in SEPARATORS:
        cells = next(csv.reader([line], delimiter=separator))
        names, form = set(map(fold, cells)), "tsv" if separator == "\t" else "csv"
        single_words = not any(" " in cell for cell in cells)
        if len(names) < 2 or (sure and is_prose(cells)):
            continue
        if is_surely_header(names) and (names & TEXT_NAMES or (single_words and not sure)):
            return form
        if names & TEXT_NAMES and not sure and not is_prose(cells):  # "Great, post" is a post
            return form if single_words or form == "tsv" or "text" in names else "unsure"
    return "lines"
