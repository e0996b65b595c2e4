"""`tfds:NAME:SPLIT`, through TensorFlow Datasets."""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mgel_tf.data.readers.columns import find_text_column
from mgel_tf.data.readers.table import ReadOptions, Row, Table
from mgel_tf.errors import InputError, quoted


def open_tfds(source: str, options: ReadOptions) -> Table:
    """NAME may carry a config and a version, and SPLIT a slice: `tfds:a/b:1.0.0:train[:10%]`."""
    head, bracket, rest = source.removeprefix("tfds:").partition("[")
    name, _, split = head.rpartition(":")
    if not name or not split:
        raise InputError(f"{quoted(source)} names no split; write tfds:NAME:SPLIT")
    import tensorflow_datasets as tfds

    try:
        with contextlib.redirect_stdout(sys.stderr):  # TFDS prints its progress
            dataset, info = tfds.load(name, split=split + bracket + rest, with_info=True)
    except Exception as error:  # a builder may raise anything
        raise InputError(f"cannot load {source}: {_first_line(error)}") from error
    columns = list(info.features)
    classes = {
        c: f.names for c, f in info.features.items() if isinstance(f, tfds.features.ClassLabel)
    }

    def rows() -> Iterator[Row]:
        for number, example in enumerate(tfds.as_numpy(dataset), 1):
            cells = {column: _plain(example[column]) for column in columns}
            cells |= {c: _class(cells[c], names, options) for c, names in classes.items()}
            yield Row(f"row {number}", cells)

    return Table(source, rows(), find_text_column(columns, options.text_column, source), columns)


def _class(index: int, names: list[str], options: ReadOptions) -> int | str | None:
    """Two classes are 0 and 1, unless `--positive` names one. TFDS writes unknown as -1."""
    named = {name.casefold() for name in names} & {name.casefold() for name in options.positive}
    if index < 0:
        return None
    return names[index] if named or (len(names) > 2 and not options.positive) else index


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
