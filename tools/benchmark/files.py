"""What files that are small, and costly to read, take above a plain one."""

import gzip
import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

import openpyxl

from mgel_tf.formatting import aligned
from mgel_tf.text import MAX_TEXT_BYTES
from tools.benchmark.timing import gigabytes

_CAP = 3_000_000_000
_MEGABYTE = "a" * 1_000_000


class Cost(NamedTuple):
    status: int
    seconds: float  # of the processor
    megabytes: float


def compare(model: str) -> None:
    rows = [["input", "command", "exit", "CPU s above plain", "MB above plain"]]
    with tempfile.TemporaryDirectory() as folder:
        plain, *costly = _write_inputs(Path(folder))
        for command in ("predict", "bulk"):
            base = _cost(command, plain, model)
            for path in costly:
                status, seconds, megabytes = _cost(command, path, model)
                above = f"{seconds - base.seconds:+.1f}", f"{megabytes - base.megabytes:+.0f}"
                rows.append([path.name, command, str(status), *above])
    print(aligned(rows, left=2))


def _texts() -> dict[str, Iterable[str]]:
    """Each file in pieces, since a child's peak memory would count a large parent's."""
    wide = json.dumps({"text": "hi", "image": _MEGABYTE}) + "\n"
    return {
        "plain.csv.gz": ["id,text\n1,hi\n"],
        "deep.jsonl.gz": ['{"text": "a"}\n{"text": "a", "x": ', "[" * 600, "]" * 600, "}\n"],
        "blank_lines.tsv.gz": ["id\ttext\n1\ta\n", "\r\n" * 3_000_000, "2\tb\n"],
        "one_row.csv.gz": chain(["id,text\n1,a\n"], repeat('"a\n",' * 100_000, 50), ["z\n2,b\n"]),
        "wide_rows.jsonl.gz": repeat(wide, 1000),
        "broken_quotes.csv.gz": ["id,text\n", '1,a","b\n' * 8000],
        "ligatures.txt.gz": ["\ufdfa" * (MAX_TEXT_BYTES // 3)],
        "emoji.txt.gz": ["🤣" * (MAX_TEXT_BYTES // 4)],
        "one_string.json.gz": chain(['[{"text": "'], repeat(_MEGABYTE, 500), ['"}]']),
    }


def _write_inputs(folder: Path) -> Iterator[Path]:
    for name, pieces in _texts().items():
        with gzip.open(
            folder / name, "wt", compresslevel=1, encoding="utf-8", newline=""
        ) as stream:
            stream.writelines(pieces)
        yield folder / name
    yield _write_workbook(folder / "expands.xlsx")


def _write_workbook(path: Path) -> Path:
    """One of its cells has 200 MB."""
    book, small = openpyxl.Workbook(), io.BytesIO()
    for row in (["id", "text"], [1, "CELL"]):
        book.active.append(row)
    book.save(small)
    with (
        zipfile.ZipFile(small) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as large,
    ):
        for name in source.namelist():
            before, cell, after = source.read(name).partition(b"CELL")
            with large.open(name, "w") as part:
                part.writelines([before, *[_MEGABYTE.encode()] * 200 * bool(cell), after])
    return path


def _cost(command: str, path: Path, model: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        output = f"{folder}/out.jsonl" if command == "predict" else folder
        words = command, f"--input={path}", f"--output={output}", f"--model={model}"
        process = subprocess.Popen(
            [sys.executable, "-m", "mgel_tf", *words],
            stdout=sys.stderr,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (_CAP, _CAP)),
        )
        _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    return Cost(os.waitstatus_to_exitcode(status), seconds, 1000 * gigabytes(usage))
