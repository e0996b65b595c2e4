"""Trains a model, saves it, and prints its figures on held-out rows.

usage: mgel-tf train --config=NAME|FILE --train=FILE [--validation=FILE] --output=DIR

A run that was killed goes on from its checkpoint when the same command is run again.
"""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from absl import flags

from mgel_tf.cli import options
from mgel_tf.cli.figures import brief
from mgel_tf.config import config_groups, load_config
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import read_examples
from mgel_tf.data.splits import hold_out
from mgel_tf.evaluation.scored import score_examples
from mgel_tf.models import kinds, storage
from mgel_tf.training.run import Run

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "config", "nblr", f"a TOML file, or {', '.join(config_groups()['configs'])}", values
    )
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
    config = load_config(values.config, options.overrides(values))
    storage.require_vacant(Path(values.output), values.overwrite)
    train, validation = _read(values, config.split_seed)
    log.info("Training %s on %s rows", config.kind, f"{len(train):,}")
    work = values.work_dir or f"{os.path.abspath(values.output)}.training"
    run = Run(values.strategy, work, data_dir=values.data_dir)
    model = kinds.fit_and_save(
        config, train, validation, run, Path(values.output), values.overwrite
    )
    log.info("Saved to %s", values.output)
    thresholds = dict(zip(model.labels, model.thresholds, strict=True))
    if validation and (results := score_examples(model.predict, thresholds, validation)):
        print(f"On {len(validation):,} held-out rows:\n{brief(results)}")
    else:
        log.warning("there were too few rows to hold any out, so the model is unmeasured")


def _read(values: flags.FlagValues, split_seed: int) -> tuple[Examples, Examples]:
    reading = options.read_options(values, split_seed)
    train = read_examples(values.train, reading)
    train.require_both_classes()
    if not values.validation:
        return hold_out(train, split_seed)
    validation = read_examples(values.validation, reading, train.labels)
    if shared := int(np.isin(validation.identities, train.identities).sum()):
        log.warning("%d of the %d validation rows are also training texts", shared, len(validation))
    return train, validation.with_labels(train.labels)
