"""The public corpora by name, and their splits."""

import functools
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from pathlib import Path

import numpy as np

from mgel_tf.data import splits
from mgel_tf.data.corpora.corpus_files import Cells, corpus_files, data_folder, fetch, read_cells
from mgel_tf.data.examples import Examples
from mgel_tf.data.labels import read_label
from mgel_tf.data.readers.columns import find_column
from mgel_tf.data.readers.table import LabelColumn, ReadOptions, Row, Table
from mgel_tf.errors import InputError, listed, quoted

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Corpus:
    """An entry of corpora.toml."""

    name: str
    credit: str
    terms: str
    use: str
    labels: Mapping[str, LabelColumn]
    parts: Mapping[str, Sequence[str]]
    text: str = "text"
    key: str = "id"
    supply: str = ""
    stacked: bool = False
    fractions: str | None = None
    split_column: str | None = None
    replace: Mapping[str, str] = field(default_factory=dict)
    constants: Mapping[str, str] = field(default_factory=dict)
    benign: Mapping[str, str] = field(default_factory=dict)

    @property
    def splits(self) -> tuple[str, ...]:
        return ("test",) if set(self.parts) == {"test"} else SPLITS


@functools.cache
def corpora() -> dict[str, Corpus]:
    entries = tomllib.loads(Path(__file__).with_name("corpora.toml").read_text("utf-8"))
    for entry in entries.values():
        labels = entry.get("labels", {})
        entry["labels"] = {name: LabelColumn(**label) for name, label in labels.items()}
    return {name: Corpus(name, **entry) for name, entry in entries.items()}


def open_corpus(source: str, options: ReadOptions) -> Table:
    """Opens "name:split", or "name" for all rows."""
    name, _, split = source.partition(":")
    corpus = corpora()[name]
    if split and split not in corpus.splits:
        raise InputError(f"{name} has no split {quoted(split)}; it has {listed(corpus.splits)}")
    if split:
        records = _split(corpus, split, options)
    else:
        records = [cells for part in corpus.parts for cells in _part(corpus, part, options)]
    columns = list(dict.fromkeys(column for cells in records for column in cells))
    rows = (Row(f"row {number}", cells) for number, cells in enumerate(records, 1))
    labels = {name: label for name, label in corpus.labels.items() if label.column in columns}
    if not records:
        raise InputError(f"{source} has no rows")
    text = find_column(options.text_column or corpus.text, columns, source)
    return Table(source, rows, text, columns, labels)


def _split(corpus: Corpus, split: str, options: ReadOptions) -> list[Cells]:
    cut_from_train = split != "test" and "validation" not in corpus.parts
    part = "all" if "all" in corpus.parts else "train" if cut_from_train else split
    records = _part(corpus, part, options)
    if corpus.split_column:
        wanted = "dev" if split == "validation" else split
        return [cells for cells in records if cells[corpus.split_column] == wanted]
    if part != "all" and not cut_from_train:
        return records
    numbers = _part_numbers(corpus, _examples(corpus, records), options.split_seed)
    return list(compress(records, numbers == SPLITS.index(split)))


def _part_numbers(corpus: Corpus, examples: Examples, seed: int) -> np.ndarray:
    if corpus.fractions == "paper":  # row by row, as the paper does, so copies of a text may part
        return splits.stratified_parts(examples.targets, splits.PAPER_FRACTIONS, seed)
    fractions = (0.8, 0.1, 0.1) if "all" in corpus.parts else splits.HOLD_OUT_FRACTIONS
    return splits.grouped_parts(examples, fractions, seed)


def _examples(corpus: Corpus, records: Sequence[Cells]) -> Examples:
    def where(row: int) -> str:
        return f"{corpus.name}, row {row + 1}"

    targets = [
        read_label(name, [cells.get(column) for cells in records], positive, where)[0]
        for name, (column, positive) in corpus.labels.items()
    ]
    texts = [cells[corpus.text].encode() for cells in records]
    targets = targets or [np.zeros(len(texts), np.float32)]  # unlabelled rows are one stratum
    return Examples(texts, tuple(corpus.labels) or ("none",), np.stack(targets, axis=1))


def _part(corpus: Corpus, part: str, options: ReadOptions) -> list[Cells]:
    files = [corpus_files()[path] for path in corpus.parts[part]]
    paths = [fetch(file, data_folder(options.data_dir), corpus.supply) for file in files]
    records, *others = (
        read_cells(f, path, corpus.key) for f, path in zip(files, paths, strict=True)
    )
    if corpus.stacked:
        records, others = list(chain(records, *others)), []
    try:
        by_key = [{cells[corpus.key]: cells for cells in other} for other in others]
        return [_completed(corpus, cells, by_key) for cells in records]
    except KeyError as error:
        raise InputError(
            f"{paths[-1]}: the row or column {quoted(error.args[0])} is missing;"
            " supply the corpus's own files"
        ) from error


def _completed(corpus: Corpus, cells: Cells, others: Sequence[Mapping[str, Cells]]) -> Cells:
    for other in others:
        cells.update(other[cells[corpus.key]])
    if corpus.benign:
        cells["abusive"] = int(any(cells[name] != value for name, value in corpus.benign.items()))
    text = cells[corpus.text]
    for token, meaning in corpus.replace.items():
        text = text.replace(token, meaning)
    return {**cells, corpus.text: text, **corpus.constants}
