"""Measures a model on labelled texts, with 95% bootstrap intervals.

usage: mgel-tf evaluate [--model=NAME|DIR] --input=FILE [--format=table|json] [--report=HTML]
                        [--against=NAME|DIR]
"""

import logging
from collections.abc import Mapping, Sequence

from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import figures, options
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import read_examples
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.evaluation.comparison import Comparison, compare
from mgel_tf.evaluation.report import render
from mgel_tf.evaluation.scored import Scored, score_examples
from mgel_tf.formatting import to_json
from mgel_tf.models import loading
from mgel_tf.saving.artifact import Artifact

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    options.define_source("input", "labelled texts", values)
    flags.DEFINE_enum("format", "table", ["table", "json"], "how to print the figures", values)
    flags.DEFINE_string("report", None, "an HTML file for curves, thresholds and errors", values)
    flags.DEFINE_string("against", None, "another model, to compare with on the same rows", values)
    flags.DEFINE_bool("unseen", False, "leave out texts that a model was trained on", values)
    options.define_reading(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "input")
    report = options.output_file(values.report, values.input) if values.report else None
    artifact = loading.read(values.model, values.skip_quotes)
    other = None if values.against is None else loading.read(values.against, values.skip_quotes)
    reading = options.read_options(values, artifact.config.split_seed)
    examples = read_examples(values.input, reading, artifact.labels)
    examples, notes = _unseen(examples, artifact, "the model", values.unseen)
    if other:
        examples, more = _unseen(examples, other, "the other model", values.unseen)
        names, remarks = _other_names(artifact, other, examples)
        notes += more + remarks
    notes += _one_class(examples)
    for note in notes:
        log.warning("%s", note)
    results = _scored(artifact, artifact.labels, examples)
    theirs = _scored(other, names, examples) if other else {}
    compared = {label: compare(results[label], scored) for label, scored in theirs.items()}
    _print(values, len(examples), results, compared, notes)
    if report:
        page = render(
            values.model, values.input, results, notes, values.against, compared, artifact.scales
        )
        with atomic.replacing_text(report) as stream:
            stream.write(page)
        log.info("Wrote %s", report)


def _scored(artifact: Artifact, names: Sequence[str], examples: Examples) -> dict[str, Scored]:
    thresholds = dict(zip(names, artifact.thresholds, strict=True))
    return score_examples(loading.build(artifact).predict, thresholds, examples)


def _print(
    values: flags.FlagValues,
    rows: int,
    results: Mapping[str, Scored],
    compared: Mapping[str, Comparison],
    notes: Sequence[str],
) -> None:
    if values.format == "json":
        labels = {label: scored.summary for label, scored in results.items()}
        against = {"against": {"model": values.against, "labels": compared}} if compared else {}
        print(to_json({"rows": rows, "labels": labels, **against, "warnings": notes}, indent=2))
        return
    tables = [figures.full(label, scored) for label, scored in results.items()]
    for label, comparison in compared.items():
        title = f"{label}: {values.model} against {values.against}"
        tables.append(figures.against(title, comparison, len(results[label].targets)))
    print(*tables, sep="\n\n")


def _other_names(
    artifact: Artifact, other: Artifact, rows: Examples
) -> tuple[list[str], list[str]]:
    """The other model's labels under the rows' names, and what a reader must be told."""
    measured = [label for label in rows.labels if label in artifact.labels]
    if set(measured) & set(other.labels):
        lacking = [label for label in measured if label not in other.labels]
        return list(other.labels), [f"the other model lacks {listed(lacking)}"] * bool(lacking)
    if len(measured) > 1:
        raise InputError(
            f"the other model has {listed(other.labels)}, and none of {listed(measured)};"
            " name one of those with --label_columns, to set it against that model's first"
        )
    note = f"the other model's {quoted(other.labels[0])} stands for {quoted(measured[0])}"
    return [measured[0], *other.labels[1:]], [note]


def _unseen(
    rows: Examples, artifact: Artifact, whose: str, only: bool
) -> tuple[Examples, list[str]]:
    """The rows to measure, and what a reader of the figures must be told."""
    trained_on = artifact.trained_on(rows.texts)
    overlap = f"{trained_on.sum():,} of the {len(rows):,} rows are in {whose}'s training data"
    if not trained_on.any():
        return rows, []
    if not only:
        return rows, [f"{overlap}, which flatters the figures; --unseen leaves them out"]
    if trained_on.all():
        raise InputError(f"{overlap}, so none is left; measure on other texts")
    return rows.take(~trained_on), [f"{overlap}, and were left out"]


def _one_class(examples: Examples) -> list[str]:
    faults = examples.one_class_labels()
    if len(faults) == len(examples.labels):
        raise InputError(
            f"{next(iter(faults.values()))}; measuring needs both, but `predict` does not"
        )
    return [f"{fault}, so it has no AUC" for fault in faults.values()]
