"""Finds, downloads and parses the files of the public corpora."""

import contextlib
import csv
import functools
import gzip
import hashlib
import io
import json
import logging
import os
import tomllib
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from mgel_tf.data.readers.files import reading
from mgel_tf.data.readers.limits import MAX_ROW_CHARACTERS
from mgel_tf.errors import InputError

log = logging.getLogger(__name__)

Cells = dict[str, Any]
Layout = Literal[
    "delimited",
    "raters",
    "lines",
    "numbered_lines",
    "label_last",
    "json_lines",
    "dialogues",
    "workbook",
    "zip",
]


@dataclass(frozen=True)
class CorpusFile:
    path: str
    sha256: str | None = None
    url: str | None = None
    separator: str = ","
    quoted: bool = True
    columns: Sequence[str] | None = None  # for a file with no header
    layout: Layout = "delimited"
    language: str | None = None  # becomes a column
    language_column: str | None = None  # the file's own name for that column
    members: Mapping[str, str] = field(default_factory=dict)  # a zip's CSVs, and their languages
    bare_returns: bool = False  # carriage returns stand in unquoted texts, and are read as spaces
    votes: str | None = None  # the column of a file that has a row for each rater


@functools.cache
def corpus_files() -> dict[str, CorpusFile]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {path: CorpusFile(path, **entry) for path, entry in entries.items()}


def data_folder(data_dir: str | None) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "mgel_tf" / "data"
    return Path(data_dir or os.environ.get("MGEL_DATA_DIR") or cache).expanduser()


def fetch(file: CorpusFile, folder: Path, supply: str) -> Path:
    """The file's path. It is downloaded if it is missing and may be."""
    path = folder / file.path
    if not path.exists():
        if not file.url:
            raise InputError(f"{path} is missing ({supply}); put it there, or set --data_dir")
        _download(file, path)
    elif file.sha256 and hashlib.sha256(path.read_bytes()).hexdigest() != file.sha256:
        if file.url:
            raise InputError(f"{path} does not match its hash; remove it to download it again")
        log.warning("%s is not the copy behind this project's figures; yours may differ", path)
    return path


def read_cells(file: CorpusFile, path: Path, key: str) -> list[Cells]:
    """Reads in the file's known dialect, so nothing is guessed."""
    with reading(str(path)):
        rows = _rows(file, path)
        found = _majorities(rows, key, file.votes) if file.votes else list(rows)
    if file.language_column:
        return [{**cells, "language": cells[file.language_column]} for cells in found]
    return [{**cells, "language": file.language} for cells in found] if file.language else found


def _rows(file: CorpusFile, path: Path) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    if file.layout == "workbook":
        return _workbook(path)
    return _archive(file, path) if file.layout == "zip" else _text_file(file, path)


def _text_file(file: CorpusFile, path: Path) -> Iterator[Cells]:
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="\n") as stream:
        lines = (line.replace("\r", " ") for line in stream) if file.bare_returns else stream
        match file.layout:
            case "lines":
                yield from ({"text": line.strip()} for line in lines if line.strip())
            case "numbered_lines":  # texts and labels stand in two files, to be joined on "line"
                (column,) = file.columns or ["text"]
                yield from ({"line": n, column: line.strip()} for n, line in enumerate(lines, 1))
            case "label_last":  # the separator stands unquoted in texts too
                pairs = (line.strip().rsplit(file.separator, 1) for line in lines)
                yield from ({"text": text, "label": label} for text, label in pairs)
            case "json_lines":
                yield from (json.loads(line) for line in lines if line.strip())
            case "dialogues":
                turns = (turn for chat in json.load(stream) for turn in chat["dialogue"])
                yield from ({"text": t} for turn in turns for t in turn if t != "__SILENCE__")
            case "raters":
                yield from map(_with_majority, _delimited(file, lines, path))
            case "delimited":
                yield from _delimited(file, lines, path)


def _archive(file: CorpusFile, path: Path) -> Iterator[Cells]:
    with zipfile.ZipFile(path) as archive:
        for member, language in file.members.items():
            with io.TextIOWrapper(archive.open(member), "utf-8-sig", newline="\n") as lines:
                yield from ({**row, "language": language} for row in _delimited(file, lines, path))


def _workbook(path: Path) -> Iterator[Cells]:
    import openpyxl

    with contextlib.closing(openpyxl.load_workbook(path, read_only=True)) as book:
        columns, *rows = book.worksheets[0].values
    for row in rows:
        yield {n: "" if cell is None else str(cell) for n, cell in zip(columns, row, strict=True)}


def _with_majority(cells: Cells) -> Cells:
    """ConvAbuse has a column for each rater and grade. The grades below zero are abuse."""
    grades = [name.partition("_is_abuse.")[2] for name, cell in cells.items() if cell == "1"]
    abusive = [grade.startswith("-") for grade in grades if grade]
    own = {name: cell for name, cell in cells.items() if not name.startswith("Annotator")}
    return {**own, "abusive": int(2 * sum(abusive) > len(abusive))}


def _download(file: CorpusFile, path: Path) -> None:
    import pooch

    log.info("Downloading %s", file.url)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(file.url, f"sha256:{file.sha256}", path.name, path.parent)
    except ValueError as error:
        raise InputError(f"{file.url} does not match its pinned hash, and was not kept") from error
    except OSError as error:
        raise InputError(
            f"cannot download {file.url} ({type(error).__name__}); put the file at {path},"
            " or set --data_dir"
        ) from error


def _delimited(file: CorpusFile, lines: Iterable[str], path: Path) -> Iterator[Cells]:
    quoting: Any = csv.QUOTE_MINIMAL if file.quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=file.separator, quoting=quoting)
    columns = file.columns or [name or "index" for name in next(reader, [])]
    for cells in filter(None, reader):
        if len(cells) != len(columns):
            raise InputError(
                f"{path}, line {reader.line_num}: {len(cells)} cells where {len(columns)} were"
                " expected; supply the corpus's own file"
            )
        yield dict(zip(columns, cells, strict=True))


def _majorities(rows: Iterable[Cells], key: str, column: str) -> list[Cells]:
    """A tie is not abuse, as in the corpus's own counts."""
    margins: dict[str, float] = defaultdict(float)
    for row in rows:
        margins[row[key]] += float(row[column]) - 0.5
    return [{key: name, column: int(margin > 0)} for name, margin in margins.items()]
