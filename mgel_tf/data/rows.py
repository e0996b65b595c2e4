"""Texts to measure, with their labels if they have any, and other columns beside them."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, Literal

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.labels import mostly_binary, read_label
from mgel_tf.data.readers.columns import (
    LABEL_NAMES,
    find_column,
    fold,
    label_candidates,
    label_named,
)
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import collect, examples_in, open_source
from mgel_tf.errors import InputError, quoted

log = logging.getLogger(__name__)

Need = Literal["always", "if_any", "never"]


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    examples: Examples
    places: Sequence[str]  # where a person would look for each: "row 7"
    stored: np.ndarray | None = None  # float32 [rows]: scores from the file, NaN where it has none
    groups: Sequence[Any] | None = None

    def take(self, mask: np.ndarray) -> "Rows":
        return Rows(
            self.examples.take(mask),
            list(compress(self.places, mask)),
            None if self.stored is None else self.stored[mask],
            None if self.groups is None else list(compress(self.groups, mask)),
        )

    def unlabelled(self) -> "Rows":
        return dataclasses.replace(self, examples=_unlabelled(self.examples.texts))


def read_rows(
    source: str,
    options: ReadOptions,
    labels: Sequence[str],
    need: Need,
    scores: str | None = None,
    by: str | None = None,
) -> Rows:
    """Reads the source once, so it may be a pipe.

    Args:
        labels: a model's, to which the label columns are matched.
        need: whether labels are read. With "if_any", a file without them is unlabelled traffic.
        scores: a column of scores from 0 to 1, which is never taken for a label.
        by: a column whose values group the rows.
    """
    need = "always" if need == "if_any" and (options.label_columns or options.positive) else need
    named = [name for name in (scores, by) if name]
    table = open_source(
        source, dataclasses.replace(options, labelled=need == "always" or bool(named))
    )
    texts, places, cells = collect(table, [*options.label_columns, *named])
    columns = {name: find_column(name, cells, table.name) for name in named}
    for column in columns.values():
        table.require_single(column)
    stored = _scores(scores, cells[columns[scores]], table.name, places) if scores else None
    groups = cells[columns[by]] if by else None
    if scores and fold(scores) in map(fold, options.label_columns):
        raise InputError(f"{quoted(scores)} cannot hold both the scores and the true labels")
    if not (options.label_columns or table.labels):
        apart = [columns[name] for name in named if name == scores or not _is_label(name, labels)]
        cells = {column: own for column, own in cells.items() if column not in apart}
    if need == "always" or (need == "if_any" and (table.labels or _has_labels(cells, labels))):
        return Rows(
            examples_in(table, texts, places, cells, options, labels), places, stored, groups
        )
    log.info("%s: %s rows, without labels", table.name, f"{len(texts):,}")
    return Rows(_unlabelled(texts), places, stored, groups)


def _scores(column: str, cells: Sequence[Any], source: str, places: Sequence[str]) -> np.ndarray:
    """A score is written as a share of raters is, so one parser reads both."""

    def refuse(row: int) -> str:
        raise InputError(
            f"{source}, {places[row]}: {quoted(column)} is {quoted(cells[row])}, not a score from"
            " 0 to 1; correct it, or leave it empty"
        )

    return read_label(column, cells, (), refuse, soft=True)[0]


def _is_label(column: str, labels: Sequence[str]) -> bool:
    return fold(column) in LABEL_NAMES or bool(label_named(column, labels))


def _has_labels(cells: Mapping[str, Sequence[Any]], labels: Sequence[str]) -> bool:
    return any(_is_label(c, labels) or mostly_binary(cells[c]) for c in label_candidates(cells))


def _unlabelled(texts: Sequence[bytes]) -> Examples:
    return Examples(texts, (), np.empty((len(texts), 0), np.float32))
