"""Finds the thresholds that give a precision or a false-alarm rate on your rows, and stores them.

usage: mgel-tf threshold --model=NAME|DIR --input=FILE --precision=P|--false_alarms=R [--output=DIR]

Without --output, the model's own folder is changed.
"""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from absl import flags

from mgel_tf.cli import options
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import read_examples
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.evaluation import thresholds
from mgel_tf.evaluation.scales import half_toxic
from mgel_tf.evaluation.scored import Scored, by_label, score_all
from mgel_tf.formatting import aligned, figure
from mgel_tf.models import loading
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact

log = logging.getLogger(__name__)

_FEW_FLAGS = 30


def define(values: flags.FlagValues) -> None:
    options.define_model(values, quotes=False)
    options.define_source("input", "labelled texts that the model was not trained on", values)
    for name, meaning in (
        ("precision", "the least share of flags that are abuse, such as 0.9"),
        ("false_alarms", "the greatest share of clean texts that are flagged, such as 0.01"),
    ):
        flags.DEFINE_float(name, None, meaning, 0, 1, values)
    flags.DEFINE_string("output", None, "a folder for a copy with the new thresholds", values)
    flags.DEFINE_bool("overwrite", False, "replace a model that is in --output", values)
    flags.DEFINE_bool("only", False, "labels that --input lacks get the threshold 1", values)
    options.define_reading(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "input")
    if (values.precision is None) == (values.false_alarms is None):
        raise InputError("give one of --precision and --false_alarms")
    if not values.output and values.model in loading.PRESETS:
        raise InputError(f"{values.model} is built in; name a folder for your copy with --output")
    artifact = loading.read(values.model)
    folder, overwrite = Path(values.output or values.model), values.overwrite or not values.output
    model_folder.require_vacant(folder, overwrite)
    stored = dict(zip(artifact.labels, artifact.thresholds, strict=True))
    rows = _rows(values, artifact)
    scores = score_all(loading.build(artifact).predict, rows.texts)
    results = by_label(scores, stored, rows)
    if not results:
        raise InputError(f"{values.input} has no label values; fill them in")
    chosen = {label: _choose(values, label, scored) for label, scored in results.items()}
    others = [label for label in stored if label not in chosen and stored[label] < 1]
    stored |= {label: scored.threshold for label, scored in chosen.items()}
    if values.only:
        stored |= dict.fromkeys(others, 1.0)
    elif others:
        log.warning("%s flag texts too, as before; --only stops that", listed(others))
    # A model that has no scale yet gets one. One that has keeps it, as its clients rely on it.
    scales = {**half_toxic(artifact.labels, rows.targets, scores), **artifact.scales}
    changed = dataclasses.replace(artifact, thresholds=(*stored.values(),), scales=scales)
    if values.output:
        model_folder.write(changed, folder, overwrite)
    else:
        model_folder.amend(changed, folder, artifact)
    print(_table(chosen))
    log.info("Saved to %s", folder)


def _rows(values: flags.FlagValues, artifact: Artifact) -> Examples:
    reading = options.read_options(values, artifact.config.split_seed)
    rows = read_examples(values.input, reading, artifact.labels)
    if (trained_on := artifact.trained_on(rows.texts)).all():
        raise InputError("the model was trained on all of these rows; give other texts")
    if trained_on.any():
        log.warning("leaving out %d rows that the model was trained on", trained_on.sum())
    return rows.take(~trained_on).with_labels(artifact.labels)


def _choose(values: flags.FlagValues, label: str, scored: Scored) -> Scored:
    if len(set(scored.targets)) < 2:
        raise InputError(
            f"label {quoted(label)} has one class only; leave it out with --label_columns"
        )
    if values.precision is None:
        found = thresholds.for_false_alarms(scored.targets, scored.scores, values.false_alarms)
    else:
        found = thresholds.for_precision(scored.targets, scored.scores, values.precision)
    if found is None:
        raise InputError(
            f"no threshold for {quoted(label)} finds any abuse within that limit; loosen it, or"
            " leave the label out with --label_columns"
        )
    chosen = dataclasses.replace(scored, threshold=found)
    if (count := chosen.flagged.sum()) < _FEW_FLAGS:
        log.warning("%s flags only %d rows, so new texts may fare otherwise", quoted(label), count)
    return chosen


def _table(chosen: Mapping[str, Scored]) -> str:
    rows = [["label", "threshold", "precision", "recall", "false alarms"]]
    for label, scored in chosen.items():
        metrics = scored.ranking.metrics(scored.threshold)
        alarms = scored.flagged[scored.targets == 0].mean()
        figures = scored.threshold, metrics["precision"], metrics["recall"], alarms
        rows.append([label, *map(figure, figures)])
    return aligned(rows)
