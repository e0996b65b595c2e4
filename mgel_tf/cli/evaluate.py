"""Measures a model, or stored scores, on labelled texts, with 95% bootstrap intervals.

usage: mgel-tf evaluate [--model=NAME|DIR] --input=FILE [--format=table|json] [--report=HTML]
                        [--against=NAME|DIR [--gate]] [--by=COLUMN] [--scores=COLUMN]
                        [--policy=FILE]

With --against, it lists the verdicts that change on texts that have no labels. With both --scores
and --model, it gives the model's thresholds that flag as many texts, and needs no labels either.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import figures, options
from mgel_tf.data.classes import abusive_classes
from mgel_tf.data.examples import Examples
from mgel_tf.data.labels import spell
from mgel_tf.data.readers.columns import label_named
from mgel_tf.data.rows import Need, Rows, read_rows
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.evaluation.classes import class_figures
from mgel_tf.evaluation.findings import Findings, grouped, matched_thresholds
from mgel_tf.evaluation.report import render
from mgel_tf.evaluation.scored import score_all
from mgel_tf.evaluation.verdicts import Verdicts
from mgel_tf.formatting import to_json
from mgel_tf.models import loading
from mgel_tf.moderation.policy import Policy
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import decode_all, encode_all

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    options.define_policy(values)
    options.define_source("input", "labelled texts", values)
    flags.DEFINE_enum("format", "table", ["table", "json"], "how to print the figures", values)
    flags.DEFINE_string("report", None, "an HTML file for curves, thresholds and errors", values)
    flags.DEFINE_string("against", None, "another model, to compare with on the same rows", values)
    flags.DEFINE_bool("gate", False, "exit with status 1 if it is worse than --against", values)
    flags.DEFINE_string("by", None, "a column, for the figures of each of its values", values)
    flags.DEFINE_string("scores", None, "a column of stored scores, in place of a model", values)
    flags.DEFINE_float("scores_threshold", 0.5, "from which a stored score flags", 0, 1, values)
    flags.DEFINE_bool("labels", True, "with --nolabels, no column is taken for the truth", values)
    flags.DEFINE_bool("unseen", False, "leave out texts that a model was trained on", values)
    options.define_reading(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> int:
    options.require(values, arguments, "input")
    if values.gate and values.against is None:
        raise InputError("--gate compares two models; name the old one with --against")
    if values["scores_threshold"].present and not values.scores:
        raise InputError("--scores_threshold is for --scores; `threshold` changes a model's own")
    if values.scores and values.policy is not None:
        raise InputError("a policy's levels are for a model's scores; drop --scores or --policy")
    report = options.output_file(values.report, values.input) if values.report else None
    findings = _find(values)
    print(to_json(findings.as_json(), 2) if values.format == "json" else figures.shown(findings))
    if report:
        page = render(findings, values.input)
        with atomic.replacing_text(report, options.output_mode([values.input])) as stream:
            stream.write(page)
        log.info("Wrote %s", report)
    if values.gate and (worse := findings.worse()):
        log.error("%s is worse than %s in %s", findings.name, values.against, "; ".join(worse))
        return 1
    return 0


def _find(values: flags.FlagValues) -> Findings:
    wanted = not values.scores or values["model"].present
    model = loading.read(values.model, values.skip_quotes) if wanted else None
    other = None if values.against is None else loading.read(values.against, values.skip_quotes)
    policy = options.policy(values, model) if model else None
    if policy and other:
        policy.levels(other)
    if values.report:
        options.require_apart_from_policy(Path(values.report), values, policy)
    rows, notes = _rows(values, model, other)
    examples = _abuse_only(values, model, rows.examples) if model else rows.examples
    names = _other_names(other, examples.labels, notes) if other else []
    members = grouped([*map(spell, rows.groups)], values.by) if rows.groups else {}
    if policy and policy.corrections is not None:
        answers = policy.corrections.look_up(decode_all(examples.texts))
        if examples.labels and (count := sum(map(bool, answers))):
            notes.append(f"{count:,} rows have a correction, which flatters the figures")
    for note in notes:
        log.warning("%s", note)
    if rows.stored is not None:
        label = _stored_label(values.scores, examples, model)
        verdicts = Verdicts({label: values.scores_threshold}, rows.stored[:, None])
        matched = _matched(values.model, model, verdicts, examples) if model else None
        found = Findings(examples, rows.places, values.scores, verdicts, matched=matched)
    elif model:
        verdicts = _verdicts(model, model.labels, examples, policy)
        found = Findings(examples, rows.places, values.model, verdicts, scales=model.scales)
        if model.config.classes:
            found = replace(
                found, classes=class_figures(model.labels, verdicts.scores, rows.examples)
            )
    theirs = _verdicts(other, names, examples, policy) if other else None
    return replace(
        found, other_name=values.against, other=theirs, by=values.by, members=members, notes=notes
    )


def _abuse_only(values: flags.FlagValues, model: Artifact, rows: Examples) -> Examples:
    """A class such as "none" has its place in the confusion matrix, but is nothing to flag."""
    if not (model.config.classes and rows.labels) or values.scores:
        return rows
    named = options.comma_list(values.positive) or model.config.positive
    if not (abusive := abusive_classes(model.labels, named)) and values.gate:
        raise InputError("--gate compares the classes that are abuse; name them with --positive")
    return rows.with_labels(abusive)


def _verdicts(
    artifact: Artifact, names: Sequence[str], examples: Examples, policy: Policy | None = None
) -> Verdicts:
    texts, thresholds = examples.texts, dict(zip(names, artifact.thresholds, strict=True))
    read = encode_all(policy.to_score(texts)) if policy else texts
    scores = score_all(loading.build(artifact).predict, read)
    if not policy:
        return Verdicts(thresholds, scores)
    decisions = policy.judge(artifact, texts, scores)
    return Verdicts(thresholds, np.array([own.scores for own in decisions]), decisions)


def _matched(name: str, model: Artifact, stored: Verdicts, rows: Examples) -> dict[str, Any]:
    (label,) = stored.thresholds
    ours = _verdicts(model, model.labels, rows).of_label(label)
    levels = matched_thresholds(stored, ours, model.scales.get(label), rows)
    return {"model": name, "label": label, "thresholds": levels}


def _rows(
    values: flags.FlagValues, model: Artifact | None, other: Artifact | None
) -> tuple[Rows, list[str]]:
    """The rows to measure, and what a reader of the figures must be told."""
    optional = bool(other or (model and values.scores)) and not values.gate
    if not (optional or values.labels):
        raise InputError("--nolabels is for --against without --gate, or --scores with --model")
    first = model or other
    classes = bool(model and model.config.classes and not values.scores)
    reading = options.read_options(values, first.config.split_seed if first else 0, classes)
    need: Need = "never" if not values.labels else "if_any" if optional else "always"
    labels = model.labels if model else ()
    rows = read_rows(values.input, reading, labels, need, values.scores, values.by)
    notes: list[str] = []
    if rows.stored is not None:
        rows = _without(rows, np.isnan(rows.stored), "have no stored score", notes)
        rows = replace(rows, examples=_one_truth(values.scores, rows.examples))
    for artifact, whose in ((model, "the model"), (other, "the other model")):
        if artifact:
            rows = _unseen(rows, artifact, whose, values.unseen, notes)
    faults = rows.examples.one_class_labels()
    if faults and len(faults) == len(rows.examples.labels):
        fault = next(iter(faults.values()))
        if not optional:
            raise InputError(f"{fault}; measuring needs both, but `predict` does not")
        return rows.unlabelled(), [*notes, f"{fault}, so the rows count as unlabelled"]
    return rows, notes + [f"{fault}, so it has no AUC" for fault in faults.values()]


def _unseen(rows: Rows, artifact: Artifact, whose: str, only: bool, notes: list[str]) -> Rows:
    trained_on = artifact.trained_or_pretrained_on(rows.examples.texts)
    cause = f"are in {whose}'s training data"
    if only:
        return _without(rows, trained_on, cause, notes)
    if trained_on.any():
        notes.append(
            f"{trained_on.sum():,} of the {len(trained_on):,} rows {cause}, which flatters the"
            " figures; --unseen leaves them out"
        )
    return rows


def _without(rows: Rows, unfit: np.ndarray, cause: str, notes: list[str]) -> Rows:
    count = f"{unfit.sum():,} of the {len(unfit):,} rows {cause}"
    if unfit.all():
        raise InputError(f"{count}, so none is left; measure on other texts")
    if unfit.any():
        notes.append(f"{count}, and were left out")
    return rows.take(~unfit)


def _one_truth(column: str, examples: Examples) -> Examples:
    """A column of scores speaks of one label."""
    if len(examples.labels) < 2:
        return examples
    if not (label := label_named(column, examples.labels)):
        raise InputError(
            f"{quoted(column)} could score any of {listed(examples.labels)}; choose one with"
            " --label_columns"
        )
    return examples.with_labels([label])


def _stored_label(column: str, examples: Examples, model: Artifact | None) -> str:
    if examples.labels or not model:
        return (*examples.labels, column)[0]
    return label_named(column, model.labels) or model.labels[0]


def _other_names(other: Artifact, measured: Sequence[str], notes: list[str]) -> list[str]:
    """The other model's labels under the rows' names."""
    if not measured or set(measured) & set(other.labels):
        if lacking := [label for label in measured if label not in other.labels]:
            notes.append(f"the other model lacks {listed(lacking)}")
        return list(other.labels)
    if len(measured) > 1:
        raise InputError(
            f"the other model has {listed(other.labels)}, and none of {listed(measured)};"
            " name one of those with --label_columns, to set it against that model's first"
        )
    notes.append(f"the other model's {quoted(other.labels[0])} stands for {quoted(measured[0])}")
    return [measured[0], *other.labels[1:]]
