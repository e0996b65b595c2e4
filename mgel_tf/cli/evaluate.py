"""Measures a model on labelled texts, with 95% bootstrap intervals.

usage: mgel-tf evaluate [--model=NAME|DIR] --input=FILE [--format=table|json] [--report=HTML]
"""

import logging
from collections.abc import Sequence

import numpy as np
from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import figures, options
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import read_examples
from mgel_tf.errors import InputError
from mgel_tf.evaluation.report import render
from mgel_tf.evaluation.scored import score_examples
from mgel_tf.models import kinds
from mgel_tf.plain import to_json

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    options.define_source("input", "labelled texts", values)
    flags.DEFINE_enum("format", "table", ["table", "json"], "how to print the figures", values)
    flags.DEFINE_string("report", None, "an HTML file for curves, thresholds and errors", values)
    flags.DEFINE_bool("unseen", False, "leave out texts that the model was trained on", values)
    options.define_reading(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "input")
    report = options.output_file(values.report, values.input) if values.report else None
    record = kinds.read(values.model)
    reading = options.read_options(values, record.config.split_seed)
    examples, notes = _rows(
        read_examples(values.input, reading, record.labels), record.seen, values.unseen
    )
    for note in notes:
        log.warning("%s", note)
    thresholds = dict(zip(record.labels, record.thresholds, strict=True))
    results = score_examples(kinds.build(record).predict, thresholds, examples)
    if values.format == "json":
        labels = {label: scored.summary for label, scored in results.items()}
        print(to_json({"rows": len(examples), "labels": labels, "warnings": notes}, indent=2))
    else:
        print(*(figures.full(label, scored) for label, scored in results.items()), sep="\n\n")
    if report:
        with atomic.replacing_text(report) as stream:
            stream.write(render(values.model, values.input, results, notes))
        log.info("Wrote %s", report)


def _rows(examples: Examples, seen: np.ndarray, unseen: bool) -> tuple[Examples, list[str]]:
    """The rows to measure, and what a reader of the figures must be told."""
    trained_on, notes = np.isin(examples.identities, seen), []
    overlap = f"{trained_on.sum():,} of the {len(examples):,} rows are in the model's training data"
    if unseen and trained_on.all():
        raise InputError(f"{overlap}, so none is left; measure on other texts")
    if unseen and trained_on.any():
        examples, notes = examples.take(~trained_on), [f"{overlap}, and were left out"]
    elif trained_on.any():
        notes = [f"{overlap}, which flatters the figures; --unseen leaves them out"]
    faults = examples.one_class_labels()
    if len(faults) == len(examples.labels):
        raise InputError(
            f"{next(iter(faults.values()))}; measuring needs both, but `predict` does not"
        )
    return examples, notes + [f"{fault}, so it has no AUC" for fault in faults.values()]
