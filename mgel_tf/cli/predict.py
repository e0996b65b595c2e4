"""Scores texts: one row out for each row in, in order.

usage: mgel-tf predict [TEXT ...] [--input=FILE] [--output=FILE] [--model=NAME|DIR] [--explain]
"""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import options
from mgel_tf.cli.writers import WRITERS, Layout, Result
from mgel_tf.data.readers.table import Row, Table
from mgel_tf.data.sources import open_source
from mgel_tf.errors import InputError, quoted
from mgel_tf.models import loading
from mgel_tf.progress import progress
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import Text, batched

log = logging.getLogger(__name__)

_FORMAT_OF = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_UNWRITTEN = (".xlsx", ".xls", ".parquet", ".gz", ".tsv")


def define(values: flags.FlagValues) -> None:
    options.define_source("input", "what to score", values)
    flags.DEFINE_string("output", None, "a file for the results; else standard output", values)
    options.define_model(values)
    flags.DEFINE_enum("format", None, list(WRITERS), "follows --output's extension", values)
    flags.DEFINE_bool("explain", False, "give the words that drove each score", values)
    options.define_reading(values, labelled=False)


def run(values: flags.FlagValues, texts: Sequence[str]) -> None:
    output = (
        None if values.output in (None, "-") else options.output_file(values.output, values.input)
    )
    write = WRITERS[values.format or _format_of(output)]
    artifact = loading.read(values.model, values.skip_quotes)
    typed = (values.input or (texts or ["-"])[0]) == "-" and sys.stdin.isatty()
    table = _table(values, texts, artifact.config.split_seed)
    results = _score(table, artifact, typed, values.explain)
    first = next(results, None)  # so that bad input prints its error and nothing else
    results = chain([first] if first else [], results)
    with atomic.replacing_text(output) if output else contextlib.nullcontext(sys.stdout) as stream:
        shown = results if stream.isatty() else progress("Scoring", results, unit="rows")
        write(stream, Layout(table, artifact.labels, values.explain), shown)


def _format_of(output: Path | None) -> str:
    suffix = output.suffix.lower() if output else ""
    if suffix in _UNWRITTEN:
        raise InputError(f"results are not written as {suffix}; name a .csv or a .jsonl file")
    return _FORMAT_OF.get(suffix, "table")


def _table(values: flags.FlagValues, texts: Sequence[str], split_seed: int) -> Table:
    if texts and values.input:
        raise InputError("give texts or --input, not both")
    if texts and list(texts) != ["-"]:
        for text in filter(os.path.isfile, texts):
            log.warning("scoring the text %s itself; --input scores that file", quoted(text))
        rows = (Row(f"text {number}", {"text": text}) for number, text in enumerate(texts, 1))
        return Table("the command line", rows, "text", ["text"])
    if not texts and not values.input and sys.stdin.isatty():
        raise InputError('nothing to score; try mgel-tf predict "some text", or --input=FILE')
    return open_source(values.input or "-", options.read_options(values, split_seed))


def _score(table: Table, artifact: Artifact, typed: bool, explain: bool) -> Iterator[Result]:
    """Lines that are `typed` at a terminal are answered one by one."""
    pairs = ((row, table.text(row)) for row in table.rows)
    model = None
    for batch in ([pair] for pair in pairs) if typed else batched(pairs, lambda pair: len(pair[1])):
        model = model or loading.build(artifact)
        scores = model.predict([text for _, text in batch])
        flagged = map(any, (scores >= np.array(artifact.thresholds, np.float32)).tolist())
        # Nine decimals keep a float32's order wherever it matters, without a tail of noise.
        rounded = scores.astype(float).round(9).tolist()
        cells, texts = zip(
            *((row.cells, _as_given(table, row, t)) for row, t in batch), strict=True
        )
        spans = model.explain(texts) if explain else [[]] * len(batch)
        yield from map(Result, cells, texts, rounded, flagged, spans)


def _as_given(table: Table, row: Row, data: bytes) -> Text:
    """Offsets count the characters of the cell that is written back."""
    cell = row.cells.get(table.text_column)
    return cell if isinstance(cell, str) else data
