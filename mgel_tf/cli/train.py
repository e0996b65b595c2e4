"""Trains a model, saves it, and prints its figures on held-out rows.

usage: mgel-tf train --config=NAME|FILE --train=FILE [--validation=FILE] --output=DIR
       mgel-tf train --init=NAME|DIR --train=FILE [--validation=FILE] --output=DIR

A run that was killed goes on from its checkpoint when the same command is run again.
"""

import dataclasses
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from absl import flags

from mgel_tf.cli import options
from mgel_tf.cli.figures import brief
from mgel_tf.config import settings
from mgel_tf.config.loading import config_groups
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import read_examples
from mgel_tf.data.splits import hold_out
from mgel_tf.errors import InputError
from mgel_tf.evaluation.scales import half_toxic
from mgel_tf.evaluation.scored import by_label, score_all
from mgel_tf.models import learning, loading
from mgel_tf.models.registry import load_config
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run
from mgel_tf.workflows import adapting

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "config", "nblr", f"a TOML file, or {', '.join(config_groups()['configs'])}", values
    )
    flags.DEFINE_string("init", None, "a model to adapt, in place of --config", values)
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
    parts = _read(values, config.split_seed, start.labels if start else ())
    log.info("Training %s on %s rows", config.kind, f"{len(parts[0]):,}")
    work = values.work_dir or f"{os.path.abspath(values.output)}.training"
    run = Run(values.strategy, work, data_dir=values.data_dir)
    if start:
        model = adapting.adapt_and_save(start, *parts, run, folder, values.overwrite)
    else:
        model = learning.fit_and_save(config, *parts, run, folder, values.overwrite)
    log.info("Saved to %s", values.output)
    if np.isnan(parts[1].targets).all():
        log.warning("there were too few rows to hold any out, so the model is unmeasured")
    else:
        _measure(model, parts[1].with_labels(model.labels), folder)


def _start(values: flags.FlagValues) -> Artifact | None:
    if values.init is None:
        return None
    artifact = loading.read(values.init)
    if values["config"].present and load_config(values.config).kind != artifact.config.kind:
        raise InputError(f"--init is a {artifact.config.kind}, with its own config; drop --config")
    if values["config"].present:
        log.warning("--init brings its own config, so --config is not used; --set changes it")
    return adapting.with_overrides(artifact, settings.nested(options.overrides(values)))


def _measure(model: "Classifier", validation: Examples, folder: Path) -> None:
    scores, artifact = score_all(model.predict, validation.texts), model.artifact
    scales = {**artifact.scales, **half_toxic(model.labels, validation.targets, scores)}
    model_folder.amend(dataclasses.replace(artifact, scales=scales), folder)
    results = by_label(scores, dict(zip(model.labels, model.thresholds, strict=True)), validation)
    print(f"On {len(validation):,} held-out rows:\n{brief(results)}")


def _read(
    values: flags.FlagValues, split_seed: int, labels: Sequence[str]
) -> tuple[Examples, Examples]:
    """A model that has its `labels` already may learn from rows of one class."""
    reading = options.read_options(values, split_seed)
    train = read_examples(values.train, reading, labels)
    if not labels or np.isnan(train.targets).all():
        train.require_both_classes()
    if not values.validation:
        return hold_out(train, split_seed)
    validation = read_examples(values.validation, reading, labels or train.labels)
    if shared := int(np.isin(validation.fingerprints, train.fingerprints).sum()):
        log.warning("%d of the %d validation rows are also training texts", shared, len(validation))
    return train, validation.with_labels(train.labels)
