"""Any source by its name: a file, standard input, a corpus of the catalogue, or TFDS."""

import dataclasses
import difflib
import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mgel_tf.data.classes import read_classes
from mgel_tf.data.corpora.catalogue import corpora, open_corpus
from mgel_tf.data.examples import Examples
from mgel_tf.data.labels import read_label, read_weights, require_classes
from mgel_tf.data.readers.columns import (
    find_column,
    fold,
    guess_label_columns,
    leaves,
    match_labels,
)
from mgel_tf.data.readers.files import open_file
from mgel_tf.data.readers.limits import MAX_COLUMNS, memory_size
from mgel_tf.data.readers.table import LabelColumn, ReadOptions, Table
from mgel_tf.data.readers.tfds import open_tfds
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.progress import progress

log = logging.getLogger(__name__)

_LONGEST_LABEL = 2000  # bytes. A larger cell is not kept, so memory follows the texts alone
_NO_LABEL = "(too long for a label)"


def open_source(source: str, options: ReadOptions) -> Table:
    if source.startswith("tfds:"):
        return open_tfds(source, options)
    if is_corpus(source):
        return open_corpus(source, options)
    if source != "-" and not os.path.exists(source):
        near = difflib.get_close_matches(source.partition(":")[0], corpora(), n=1, cutoff=0.5)
        mend = (
            f"did you mean the corpus {near[0]}?"
            if near and "." not in source
            else "check its path"
        )
        raise InputError(f"no such file or corpus: {source}; {mend}")
    return open_file(source, options)


def is_corpus(source: str) -> bool:
    """A file wins over a corpus of the same name."""
    return source.partition(":")[0] in corpora() and not os.path.isfile(source)


def read_examples(
    source: str, options: ReadOptions, labels: Sequence[str] = (), *, quiet: bool = False
) -> Examples:
    """Reads texts and labels, and logs how each label value was taken.

    With `labels`, a model's, the columns are matched to them and take their names.
    """
    table = open_source(source, dataclasses.replace(options, labelled=True))
    texts, places, cells = collect(table, [*options.label_columns, options.weight_column or ""])
    return examples_in(table, texts, places, cells, options, labels, quiet)


def examples_in(
    table: Table,
    texts: Sequence[bytes],
    places: Sequence[str],
    cells: dict[str, list[Any]],
    options: ReadOptions,
    labels: Sequence[str],
    quiet: bool = False,
) -> Examples:
    """Chooses and reads the labels among what `collect` found."""

    def where(row: int) -> str:
        return f"{table.name}, {places[row]}"

    weights = None
    if options.weight_column:
        column = find_column(options.weight_column, cells, table.name)
        table.require_single(column)
        weights = read_weights(cells.pop(column), where)
    chosen = _choose_labels(table, cells, options, () if options.classes else labels)
    for column, _ in chosen.values():
        table.require_single(column)
        if _NO_LABEL in cells[column]:
            raise InputError(
                f"{where(cells[column].index(_NO_LABEL))}: {quoted(column)} is too"
                " long for a label; see --label_columns"
            )
    level = logging.DEBUG if quiet else logging.INFO
    if options.classes:
        if len(columns := {label.column for label in chosen.values()}) > 1:
            raise InputError(
                f"{table.name}: classes are named in one column; choose one of"
                f" {listed(sorted(columns))} with --label_columns"
            )
        classes, one_hot, account = read_classes(cells[columns.pop()], where, labels)
        log.log(level, "%s: %s rows. %s", table.name, f"{len(texts):,}", account)
        return Examples(texts, classes, one_hot, weights)
    if options.positive and any(label.positive == options.positive for label in chosen.values()):
        require_classes(
            options.positive, (c for label in chosen.values() for c in cells[label.column])
        )
    targets, accounts = [], [f"{table.name}: {len(texts):,} rows"]
    for name, (column, positive) in chosen.items():
        values, account = read_label(name, cells[column], positive, where, options.soft_labels)
        targets.append(values)
        accounts.append(account)
    for account in accounts:
        log.log(level, "%s", account)
    return Examples(texts, tuple(chosen), np.stack(targets, axis=1), weights=weights)


def warn_of_nulls(table: Table, count: int) -> None:
    if count:
        rows = "1 row has" if count == 1 else f"{count:,} rows have"
        log.warning("%s: %s a null text, which counts as an empty one", table.name, rows)


def collect(
    table: Table, named: Sequence[str]
) -> tuple[list[bytes], list[str], dict[str, list[Any]]]:
    """Texts, places, and the other cells by column. A key that a row lacks is an empty cell."""
    texts, places, nulls = [], [], 0
    spellings = {fold(table.text_column): table.text_column}
    paths = {fold(name) for name in named if "." in name}
    sparse: dict[str, dict[int, Any]] = defaultdict(dict)
    for number, row in enumerate(progress("Reading", table.rows, unit="rows")):
        text = table.text_or_null(row)
        nulls += text is None
        texts.append(text or b"")
        places.append(row.place)
        for key, cell in _with_nested(row.cells, paths) if paths else row.cells.items():
            column = spellings.setdefault(fold(key), key)
            if column != table.text_column:
                sparse[column][number] = cell if memory_size(cell) <= _LONGEST_LABEL else _NO_LABEL
        if len(sparse) > MAX_COLUMNS:
            raise InputError(f"{table.name} is past the limit of {MAX_COLUMNS:,} columns")
    if not texts:
        raise InputError(f"{table.name} has no rows")
    warn_of_nulls(table, nulls)
    cells = {
        column: list(map(sparse.pop(column).get, range(len(texts)))) for column in list(sparse)
    }
    return texts, places, cells


def _with_nested(cells: Mapping[str, Any], paths: set[str]) -> Iterator[tuple[str, Any]]:
    """A nested value is a label only when it is named: most, such as `author.isBot`, are none."""
    return ((path, cell) for path, cell in leaves(cells) if path in cells or fold(path) in paths)


def _choose_labels(
    table: Table, cells: Mapping[str, Sequence[Any]], options: ReadOptions, known: Sequence[str]
) -> dict[str, LabelColumn]:
    if options.label_columns:
        chosen = dict(_named_label(name, table, cells, options) for name in options.label_columns)
    elif table.labels:
        chosen = {name: _with_positive(label, options) for name, label in table.labels.items()}
        chosen = {name: chosen[name] for name in chosen if name in known} or chosen
    else:
        columns = guess_label_columns(cells, known, table.name)
        chosen = {column: LabelColumn(column, options.positive) for column in columns}
    names = match_labels(list(chosen), known) if known else list(chosen)
    return dict(zip(names, chosen.values(), strict=True))


def _named_label(
    wanted: str, table: Table, cells: Mapping[str, Sequence[Any]], options: ReadOptions
) -> tuple[str, LabelColumn]:
    """A corpus's label goes by its own name or by its column's."""
    for name, label in table.labels.items():
        if fold(wanted) in (fold(name), fold(label.column)):
            return name, _with_positive(label, options)
    if fold(wanted) == fold(table.text_column):
        raise InputError(f"{table.name}: {quoted(wanted)} is the text column, so it is no label")
    column = find_column(wanted, cells, table.name)
    return column, LabelColumn(column, options.positive)


def _with_positive(label: LabelColumn, options: ReadOptions) -> LabelColumn:
    return LabelColumn(label.column, options.positive or label.positive)
