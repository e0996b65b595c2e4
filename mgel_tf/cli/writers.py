"""The formats of `predict`'s results. Each streams."""

import csv
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TextIO

from mgel_tf.data.readers.columns import beside, with_added
from mgel_tf.data.readers.limits import MAX_COLUMNS
from mgel_tf.errors import InputError
from mgel_tf.evaluation.classes import likeliest, with_class
from mgel_tf.explain.explanations import Span
from mgel_tf.formatting import one_line, to_json
from mgel_tf.text import Text

_SHOWN_CHARACTERS, _CONTEXT = 80, 24
_REVERSED, _BRACKETS = ("\x1b[7m", "\x1b[0m"), ("⟦", "⟧")
_FORMULA = re.compile(r"[\t\r]|[\s\x00]*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


class Result(NamedTuple):
    cells: dict[str, Any]
    text: Text
    scores: Sequence[float]
    flagged: bool
    spans: Sequence[Span]
    action: str = ""
    reason: str = ""


class Layout(NamedTuple):
    columns: Sequence[str] | None  # None where rows may differ in their keys
    text_column: str
    labels: Sequence[str]
    explained: bool
    judged: bool = False  # whether a policy gave actions
    classes: bool = False  # whether the labels are classes, of which a text has one


def write_table(out: TextIO, layout: Layout, results: Iterable[Result]) -> None:
    names = [one_line(label).rjust(5) for label in layout.labels]
    marks = _REVERSED if out.isatty() and not os.environ.get("NO_COLOR") else _BRACKETS
    width = max(map(len, names))
    added = ["class".ljust(width)] * layout.classes + ["action"] * layout.judged
    print(*names, "flagged", *added, "text", sep="  ", file=out)
    for result in results:
        scores = (
            f"{score:{len(name)}.3f}" for name, score in zip(names, result.scores, strict=True)
        )
        flag = "yes    " if result.flagged else "no     "
        shown = [*[result.action.ljust(6)] * layout.judged, _shown(result, marks)]
        if layout.classes:
            shown.insert(0, one_line(likeliest(layout.labels, result.scores)).ljust(width))
        why = [f"({one_line(result.reason)})"] if result.action not in ("", "allow") else []
        print(*scores, flag, *shown, *why, sep="  ", file=out)


def write_jsonl(out: TextIO, layout: Layout, results: Iterable[Result]) -> None:
    for result in results:
        scores = dict(zip(layout.labels, result.scores, strict=True))
        added = with_class({"scores": scores, "flagged": result.flagged}, layout.classes)
        added |= {"action": result.action, "reason": result.reason} if layout.judged else {}
        added |= {"spans": result.spans} if layout.explained else {}
        out.write(to_json(with_added(result.cells, added)) + "\n")


def write_csv(out: TextIO, layout: Layout, results: Iterable[Result]) -> None:
    columns, text_column, labels, explained, judged, classes = layout
    if columns is None:
        columns, results = _spooled(text_column, results)
    added = [*(f"{label}_score" for label in labels), "flagged"]
    added += ["class"] * classes + ["action", "reason"] * judged + ["spans"] * explained
    # Every text is quoted, so that a spreadsheet which splits at semicolons finds no new cells.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    to_terminal = out.isatty()

    def write(cells: Iterable[Any], ours: Iterable[Any] = ()) -> None:
        texts = [_inert(cell) for cell in cells]
        writer.writerow([*(map(one_line, texts) if to_terminal else texts), *ours])

    write([*beside(columns, added), *added])
    for result in results:
        more = [result.action, _inert(result.reason)] * judged + [to_json(result.spans)] * explained
        chosen = [_inert(likeliest(labels, result.scores))] if classes else []
        write(map(result.cells.get, columns), [*result.scores, result.flagged, *chosen, *more])


WRITERS = {"table": write_table, "jsonl": write_jsonl, "csv": write_csv}


def _shown(result: Result, marks: tuple[str, str]) -> str:
    """The start of the text, or else each span between its marks, with some words around it."""
    if not result.spans:
        return one_line(result.text, _SHOWN_CHARACTERS)
    text = result.text if isinstance(result.text, str) else result.text.decode(errors="replace")
    marked = {at for span in result.spans for at in range(span["start"], span["end"])}
    pieces = []
    for inside, run in groupby(range(len(text)), marked.__contains__):
        piece = "".join(text[at] for at in run)
        if not inside and len(piece) > 3 * _CONTEXT:
            piece = f"{piece[:_CONTEXT]} ... {piece[-_CONTEXT:]}"
        pieces.append(one_line(piece).join(marks) if inside else one_line(piece))
    return "".join(pieces)


def _inert(cell: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    text = to_json(cell) if isinstance(cell, Mapping | list) else "" if cell is None else str(cell)
    is_number = isinstance(cell, int | float) or _NUMBER.fullmatch(text)
    return f"'{text}" if _FORMULA.match(text) and not is_number else text


def _spooled(text_column: str, results: Iterable[Result]) -> tuple[list[str], Iterator[Result]]:
    """JSON rows may differ in their keys, and a CSV header needs them all. They wait on disk."""
    spool = tempfile.TemporaryFile("w+", encoding="ascii")  # noqa: SIM115
    columns: dict[str, None] = {}
    for result in results:
        columns.update(dict.fromkeys(result.cells))
        if len(columns) > MAX_COLUMNS:
            raise InputError(
                f"the rows' keys are past the limit of {MAX_COLUMNS:,} columns in CSV; write JSONL,"
                " or choose with --keep_columns"
            )
        spool.write(json.dumps([result.cells, *result[2:]]) + "\n")

    def replay() -> Iterator[Result]:
        with spool:
            spool.seek(0)
            yield from (Result(cells, b"", *ours) for cells, *ours in map(json.loads, spool))

    return list(columns) or [text_column], replay()
