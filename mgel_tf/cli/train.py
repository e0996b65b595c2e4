"""Trains a model, saves it, and prints its figures on held-out rows.

usage: mgel-tf train --config=NAME|FILE --train=FILE [--validation=FILE] --output=DIR
       mgel-tf train --init=NAME|DIR --train=FILE [--validation=FILE] --output=DIR
       mgel-tf train [--train=FILE] --teacher=NAME|DIR --unlabelled=FILE --output=DIR

A run that was killed goes on from its checkpoint when the same command is run again.
"""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from absl import flags

from mgel_tf.cli import options
from mgel_tf.cli.figures import brief, confusion, taken
from mgel_tf.config.loading import config_groups
from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source, read_examples
from mgel_tf.data.training_rows import read_training_rows, with_new_labels
from mgel_tf.errors import InputError
from mgel_tf.evaluation.classes import class_figures
from mgel_tf.evaluation.scored import by_label
from mgel_tf.models import loading
from mgel_tf.models.registry import load_config
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run
from mgel_tf.workflows.init import asks_for_thresholds, starting_point

if TYPE_CHECKING:
    from mgel_tf.workflows.training import Trained

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "config", "nblr", f"a TOML file, or {', '.join(config_groups()['configs'])}", values
    )
    flags.DEFINE_string("init", None, "a model to fine-tune, in place of --config", values)
    flags.DEFINE_bool("add_labels", False, "with --init, learn columns that it lacks too", values)
    flags.DEFINE_multi_string("train", [], f"{options.SOURCE}; may be repeated", values)
    options.define_source("validation", "held-out rows, in place of a tenth of --train", values)
    flags.DEFINE_bool(
        "soft_labels", False, "learn a fraction such as 0.7 as it is, unrounded", values
    )
    options.define_classes(values)
    flags.DEFINE_string("weight_column", None, "says how much each row of --train counts", values)
    flags.DEFINE_string("teacher", None, "a model whose scores are learned too", values)
    flags.DEFINE_multi_string("unlabelled", [], "texts for --teacher; may be repeated", values)
    flags.DEFINE_bool("pseudo_labels", False, "let --teacher fill in unknown labels", values)
    flags.DEFINE_string("output", None, "the model folder to write", values)
    flags.DEFINE_string(
        "work_dir", None, "for checkpoints and TensorBoard; else DIR.training", values
    )
    options.define_training(values)
    flags.DEFINE_bool("overwrite", False, "replace a model that is in --output", values)
    options.define_reading(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, *([] if values.unlabelled else ["train"]), "output")
    if bool(values.teacher) != bool(values.unlabelled or values.pseudo_labels):
        raise InputError("give --teacher together with --unlabelled or --pseudo_labels")
    if values.add_labels and not (values.init and values.train):
        raise InputError("--add_labels adds the labels of --train to a model; name it with --init")
    overrides = options.overrides(values)
    start = _start(values, overrides)
    config = (
        start.config
        if start
        else options.with_classes(values, load_config(values.config, overrides))
    )
    model_folder.require_vacant(Path(values.output), values.overwrite)
    reading = options.read_options(values, config.split_seed, config.classes)
    source = loading.read(values.teacher) if values.teacher else None
    if source and not (start or values.train):  # the student takes the teacher's labels
        reading = replace(reading, classes=source.config.classes)
    rows = _rows(values, replace(reading, weight_column=values.weight_column), start, source)
    validation = _validation(values, reading, rows, _labels(start, rows))
    unlabelled = [text for name in values.unlabelled for text in _texts(name, reading)]
    work = values.work_dir or f"{os.path.abspath(values.output)}.training"
    from mgel_tf.workflows import correcting, fine_tuning, teaching, training

    teacher = None
    if source:
        teacher = teaching.Teacher(source, unlabelled, values.pseudo_labels, f"{work}/teacher")
    where = Run(values.strategy, work, data_dir=values.data_dir)
    job = rows, validation, where, training.Output(Path(values.output), values.overwrite), teacher
    if start:
        trained = fine_tuning.fine_tune(start, *job, asks_for_thresholds(overrides))
    else:
        trained = training.train(config, *job)
    log.info("Saved to %s", values.output)
    if start and rows:
        before, after = (correcting.are_right(own, rows) for own in (start, trained.artifact))
        print(taken(rows.texts, before, after))
    _report(trained, "" if rows or validation else ", as the teacher labels them")


def _start(values: flags.FlagValues, overrides: Mapping[str, Any]) -> Artifact | None:
    if values.init is None:
        return None
    named = values.config if values["config"].present else None
    return starting_point(
        loading.read(values.init),
        named,
        {**overrides, **({"classes": True} if values.classes else {})},
    )


def _rows(
    values: flags.FlagValues, reading: ReadOptions, start: Artifact | None, teacher: Artifact | None
) -> Examples:
    if not values.train and (model := start or teacher):
        return Examples.none(model.labels)
    if start and values.add_labels:
        rows = read_training_rows(values.train, reading)
        return with_new_labels(rows, start.labels, reading.positive)
    rows = read_training_rows(values.train, reading, start.labels if start else ())
    if not (start or teacher):  # which would know both classes
        rows.require_both_classes()
    return rows


def _labels(start: Artifact | None, rows: Examples) -> Sequence[str]:
    """The new model's. If some are added, a lone validation column stands for the rows' first."""
    old = start.labels if start else ()
    return old if set(rows.labels) <= set(old) else list(dict.fromkeys(rows.labels + old))


def _validation(
    values: flags.FlagValues, reading: ReadOptions, rows: Examples, labels: Sequence[str]
) -> Examples | None:
    if not values.validation:
        return None
    validation = read_examples(values.validation, reading, labels)
    if shared := int(np.isin(validation.fingerprints, rows.fingerprints).sum()):
        log.warning("%d of the %d validation rows are also training texts", shared, len(validation))
    return validation.with_labels(rows.labels)


def _texts(source: str, reading: ReadOptions) -> list[bytes]:
    table = open_source(source, reading)
    if not (texts := [text for row in table.rows if (text := table.text(row)).strip()]):
        raise InputError(f"{table.name} has no texts")
    return texts


def _report(trained: "Trained", remark: str) -> None:
    artifact, rows, scores = trained
    if np.isnan(rows.targets).all():
        log.warning("no rows were held out, so the model is unmeasured; see --validation")
        return
    if artifact.config.classes:
        found = class_figures(artifact.labels, scores, rows)
        print(f"On {len(rows):,} held-out rows{remark}:\n\n{confusion(found)}")
        return
    thresholds = dict(zip(artifact.labels, artifact.thresholds, strict=True))
    results = by_label(scores, thresholds, rows.hard())
    print(f"On {len(rows):,} held-out rows{remark}:\n{brief(results)}")
