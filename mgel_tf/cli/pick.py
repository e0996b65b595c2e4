"""`data pick`: the rows of a pile that are most worth labelling, as `predict` would write them."""

import logging
from collections.abc import Sequence
from typing import Any

from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import options
from mgel_tf.cli.writers import WRITERS, Layout, Result
from mgel_tf.data.readers.selection import Selection
from mgel_tf.data.sources import open_source
from mgel_tf.errors import InputError
from mgel_tf.evaluation.flagging import flagged
from mgel_tf.evaluation.scored import score_all
from mgel_tf.models import loading
from mgel_tf.progress import progress
from mgel_tf.text import fingerprint

log = logging.getLogger(__name__)

FLAGS = ("model", "input", "rows", "output", "keep_columns")


def define(values: flags.FlagValues) -> None:
    options.define_model(values, quotes=False)
    options.define_source("input", "for pick, the unlabelled pile", values)
    flags.DEFINE_integer("rows", 300, "how many to pick", 1, flag_values=values)
    flags.DEFINE_string("output", None, "a .csv or .jsonl file for the picked rows", values)
    options.define_keep_columns(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "input", "output")
    output = options.output_file(values.output, values.input)
    if (kind := output.suffix.lower()[1:]) not in ("csv", "jsonl"):
        raise InputError(f"cannot write rows to {output}; name a .csv or a .jsonl file")
    artifact = loading.read(values.model)
    table = open_source(values.input, options.read_options(values, artifact.config.split_seed))
    kept, total = Selection(table, options.keep_columns(values)), 0
    pile: dict[int, tuple[dict[str, Any], bytes]] = {}
    for row in progress("Reading", table.rows, unit="rows"):
        total += 1
        if (text := table.text(row)).strip():
            pile.setdefault(fingerprint(text), (kept.of(row.cells), text))
    kept.require_all_met()
    if not pile:
        raise InputError(f"{table.name} has no texts")
    from mgel_tf.moderation.picking import pick

    cells, texts = zip(*pile.values(), strict=True)
    scores = score_all(loading.build(artifact).predict, texts)
    rows, flags = pick(artifact, texts, scores, values.rows), flagged(scores, artifact.thresholds)
    shown = scores.astype(float).round(9)
    results = (Result(cells[n], texts[n], shown[n].tolist(), bool(flags[n]), []) for n in rows)
    with atomic.replacing_text(output, options.output_mode([values.input])) as stream:
        WRITERS[kind](
            stream, Layout(kept.columns, table.text_column, artifact.labels, False), results
        )
    if len(rows) < values.rows:
        log.warning("there are only %d texts that are not empty, and no copy of another", len(rows))
    print(f"Picked {len(rows):,} of the {total:,} rows, the most useful first.")
