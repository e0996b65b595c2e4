"""What every source is read into, and the options that say how."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mgel_tf.data.readers.columns import find_cell, fold, leaves, no_column
from mgel_tf.errors import InputError, quoted
from mgel_tf.text import to_utf8

FORMATS = ("csv", "tsv", "jsonl", "json", "xml", "parquet", "xlsx", "lines")


@dataclass(frozen=True)
class ReadOptions:
    """The flags that say what to read, under the same names."""

    text_column: str | None = None
    label_columns: Sequence[str] = ()
    positive: Sequence[str] = ()
    weight_column: str | None = None
    soft_labels: bool = False
    classes: bool = False
    input_format: str | None = None
    encoding: str | None = None
    header: bool = True
    sheet: str | None = None
    data_dir: str | None = None
    split_seed: int = 0
    labelled: bool = False  # no flag: labels are wanted, so the file must have columns
    keep_bad_rows: bool = False  # no flag: such a row of a file has a `fault`, and reading goes on


class Row(NamedTuple):
    place: str  # where a person would look for it: "row 7"
    cells: dict[str, Any]
    fault: str = ""  # why it could not be read; `cells` then has what stood there

    @classmethod
    def unread(cls, place: str, raw: str | Sequence[Any], fault: str) -> "Row":
        return cls(place, {"raw": raw}, fault)


class BadLine(str):
    """Text that cannot be a row. Readers pass it on, so that the rows after it can be read."""

    fault: str

    @classmethod
    def of(cls, text: str, fault: str) -> "BadLine":
        """A stray byte is spelled out, since JSON cannot hold it."""
        line = cls(text.encode(errors="surrogateescape").decode(errors="backslashreplace"))
        line.fault = fault
        return line


class LabelColumn(NamedTuple):
    column: str
    positive: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    """A stream of rows, to be read once."""

    name: str
    rows: Iterator[Row]
    text_column: str
    columns: Sequence[str] | None = None  # None where rows may differ in their keys
    labels: Mapping[str, LabelColumn] = field(default_factory=dict)  # if the source knows them
    repeated: frozenset[str] = frozenset()  # the folded names that several columns had

    def text(self, row: Row) -> bytes:
        """The row's text as UTF-8. An empty or null cell is an empty text."""
        return self.text_or_null(row) or b""

    def text_or_null(self, row: Row) -> bytes | None:
        cell, where = self.text_cell(row), f"{self.name}, {row.place}"
        if isinstance(cell, dict | list):
            raise InputError(f"{where}: {quoted(self.text_column)} is a list or object, not text")
        if cell is None or (isinstance(cell, float) and math.isnan(cell)):
            return None
        return to_utf8(cell if isinstance(cell, str | bytes) else str(cell), f"{where}: the text")

    def text_cell(self, row: Row) -> Any:
        if row.fault:
            raise InputError(row.fault)
        try:
            return find_cell(row.cells, self.text_column)
        except KeyError:
            paths = [path for path, _ in leaves(row.cells)]
            raise no_column(self.text_column, paths, f"{self.name}, {row.place}") from None

    def require_single(self, column: str) -> None:
        """Columns may share a name, unless it is one that we read."""
        if fold(column) in self.repeated:
            raise InputError(
                f"{self.name} has 2 columns named {quoted(fold(column))}, or more; rename them,"
                " or add --noheader if its first row is no header"
            )
