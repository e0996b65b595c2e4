"""Trains a model, saves it, and prints its figures on held-out rows.

usage: mgel-tf train --config=NAME|FILE --train=FILE [--validation=FILE] --output=DIR
       mgel-tf train --init=NAME|DIR --train=FILE [--validation=FILE] --output=DIR

A run that was killed goes on from its checkpoint when the same command is run again.
"""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from absl import flags

from mgel_tf.cli import options
from mgel_tf.cli.figures import brief
from mgel_tf.config.loading import config_groups
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import read_examples
from mgel_tf.evaluation.scored import by_label
from mgel_tf.models import loading
from mgel_tf.models.registry import load_config
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run
from mgel_tf.workflows.init import starting_point

if TYPE_CHECKING:
    from mgel_tf.workflows.training import Trained

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "config", "nblr", f"a TOML file, or {', '.join(config_groups()['configs'])}", values
    )
    flags.DEFINE_string("init", None, "a model to fine-tune, in place of --config", values)
    options.define_source("train", "the rows to learn from", values)
    options.define_source("validation", "held-out rows, in place of a tenth of --train", values)
    flags.DEFINE_string("output", None, "the model folder to write", values)
    flags.DEFINE_string(
        "work_dir", None, "for checkpoints and TensorBoard; else DIR.training", values
    )
    options.define_training(values)
    flags.DEFINE_bool("overwrite", False, "replace a model that is in --output", values)
    options.define_reading(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "train", "output")
    start = _start(values)
    config = start.config if start else load_config(values.config, options.overrides(values))
    folder = Path(values.output)
    model_folder.require_vacant(folder, values.overwrite)
    rows, validation = _read(values, config.split_seed, start.labels if start else ())
    work = values.work_dir or f"{os.path.abspath(values.output)}.training"
    where = Run(values.strategy, work, data_dir=values.data_dir)
    from mgel_tf.workflows import fine_tuning, training

    output = training.Output(folder, values.overwrite)
    if start:
        anew = options.overrides(values).get("threshold", "half") != "half"
        trained = fine_tuning.fine_tune(start, rows, validation, where, output, anew)
    else:
        trained = training.train(config, rows, validation, where, output)
    log.info("Saved to %s", values.output)
    _report(trained)


def _start(values: flags.FlagValues) -> Artifact | None:
    if values.init is None:
        return None
    named = values.config if values["config"].present else None
    return starting_point(loading.read(values.init), named, options.overrides(values))


def _report(trained: "Trained") -> None:
    artifact, rows, scores = trained
    if np.isnan(rows.targets).all():
        log.warning("no rows were held out, so the model is unmeasured")
        return
    thresholds = dict(zip(artifact.labels, artifact.thresholds, strict=True))
    print(f"On {len(rows):,} held-out rows:\n{brief(by_label(scores, thresholds, rows.hard()))}")


def _read(
    values: flags.FlagValues, split_seed: int, labels: Sequence[str]
) -> tuple[Examples, Examples | None]:
    reading = options.read_options(values, split_seed)
    train = read_examples(values.train, reading, labels)
    if not labels:
        train.require_both_classes()
    if not values.validation:
        return train, None
    validation = read_examples(values.validation, reading, labels or train.labels)
    if shared := int(np.isin(validation.fingerprints, train.fingerprints).sum()):
        log.warning("%d of the %d validation rows are also training texts", shared, len(validation))
    return train, validation.with_labels(train.labels)
