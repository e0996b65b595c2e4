"""Scores texts: one row out for each row in, in order.

usage: mgel-tf predict [TEXT ...] [--input=FILE] [--output=FILE] [--model=NAME|DIR] [--explain]
                       [--policy=FILE]
"""

import contextlib
import logging
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import options
from mgel_tf.cli.writers import WRITERS, Layout, Result
from mgel_tf.data.readers.limits import batch_weight
from mgel_tf.data.readers.selection import Selection
from mgel_tf.data.readers.table import Row, Table
from mgel_tf.data.sources import open_source, warn_of_nulls
from mgel_tf.errors import InputError, quoted
from mgel_tf.evaluation import flagging
from mgel_tf.models import loading
from mgel_tf.moderation import languages
from mgel_tf.moderation.policy import Policy
from mgel_tf.progress import progress
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import Text, batched

log = logging.getLogger(__name__)

_FORMAT_OF = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_FEW_CHARACTERS = 2000
_UNWRITTEN = (".xlsx", ".xls", ".parquet", ".tsv", ".xml", ".gz", ".zip", ".zst", ".bz2", ".xz")
Post = tuple[dict[str, Any], Text]  # the cells to copy, and the text


def define(values: flags.FlagValues) -> None:
    options.define_source("input", "what to score", values)
    flags.DEFINE_string("output", None, "a file for the results; else standard output", values)
    options.define_model(values)
    options.define_policy(values)
    flags.DEFINE_enum("format", None, list(WRITERS), "follows --output's extension", values)
    flags.DEFINE_bool("explain", False, "give the words that drove each score", values)
    options.define_keep_columns(values)
    options.define_reading(values, labelled=False)


def run(values: flags.FlagValues, texts: Sequence[str]) -> None:
    source = values.input or ("-" if list(texts) in ([], ["-"]) else None)
    output, mode = _output(values.output, source), options.output_mode([source])
    write = WRITERS[values.format or _format_of(output)]
    artifact = loading.read(values.model, values.skip_quotes)
    policy = options.policy(values, artifact)
    if output:
        options.require_apart_from_policy(output, values, policy)
    typed = source == "-" and sys.stdin.isatty()
    table = _table(values, texts, artifact.config.split_seed)
    kept = Selection(table, options.keep_columns(values))
    once = not (source or values.explain) and sum(map(len, texts)) <= _FEW_CHARACTERS
    unserved = Counter[str | None]()
    results = _score(_posts(table, kept), artifact, policy, typed, values.explain, once, unserved)
    first = next(results, None)  # so that bad input prints its error and nothing else
    results = chain([first] if first else [], results)
    with (
        atomic.replacing_text(output, mode)
        if output
        else contextlib.nullcontext(sys.stdout) as stream
    ):
        shown = results if stream.isatty() else progress("Scoring", results, unit="rows")
        more = values.explain, bool(policy), artifact.config.classes
        write(stream, Layout(kept.columns, table.text_column, artifact.labels, *more), shown)
    count = unserved.total() - unserved[None]
    options.warn_of_unserved(count, unserved.total(), artifact.languages)


def _output(path: str | None, source: str | None) -> Path | None:
    if path not in (None, "-"):
        return options.output_file(str(path), source)
    with contextlib.suppress(OSError):  # with `>> INPUT`, it would read its own results for ever
        options.require_apart(os.fstat(sys.stdout.fileno()), source, "standard output")
    return None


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


def _posts(table: Table, kept: Selection) -> Iterator[Post]:
    nulls = 0
    for row in table.rows:
        data, cell = table.text_or_null(row), table.text_cell(row)
        nulls += data is None
        # Offsets count the characters of the cell that is written back.
        yield kept.of(row.cells), cell if isinstance(cell, str) else data or b""
    kept.require_all_met()
    warn_of_nulls(table, nulls)


def _score(
    posts: Iterator[Post],
    artifact: Artifact,
    policy: Policy | None,
    typed: bool,
    explain: bool,
    once: bool,
    unserved: Counter[str | None],
) -> Iterator[Result]:
    """Lines that are `typed` at a terminal are answered one by one. `unserved` is added to."""
    model = None
    for batch in ([post] for post in posts) if typed else batched(posts, batch_weight):
        cells, texts = zip(*batch, strict=True)
        model = model or loading.build(artifact)
        read: Sequence[Text] = policy.to_score(texts) if policy else texts
        scores = model.predict_eagerly(read) if once else model.predict(read)
        flagged, said = flagging.flagged(scores, artifact.thresholds).tolist(), []
        if policy:
            found = policy.judge(model, texts, scores)
            scores, flagged = np.array([own.scores for own in found]), [d.flagged for d in found]
            said = [[own.action for own in found], [own.reason for own in found]]
            read = [t if own.scores.any() else "" for t, own in zip(read, found, strict=True)]
        # Nine decimals keep a float32's order wherever it matters, without a tail of noise.
        rounded = scores.astype(float).round(9).tolist()
        spans = model.explain(read) if explain else [[]] * len(batch)
        yield from map(Result, cells, texts, rounded, flagged, spans, *said)
        # After the results, which need not wait for the identifier to load.
        unserved.update(languages.unserved(texts, artifact.languages))
