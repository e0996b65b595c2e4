"""Fits a model of any kind."""

import dataclasses
import hashlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mgel_tf.config.sections import Config
from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.files import reading
from mgel_tf.data.splits import hold_out
from mgel_tf.errors import quoted
from mgel_tf.evaluation.thresholds import best_for_macro_f1
from mgel_tf.models.loading import build
from mgel_tf.models.registry import model_class
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run, run_id

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier

log = logging.getLogger(__name__)
DEFAULT_THRESHOLD = 0.5


def fit(config: Config, train: Examples, validation: Examples | None = None) -> "Classifier":
    return build(learn(blank(config, train, validation), train, validation, Run()))


def fit_and_save(
    config: Config, train: Examples, validation: Examples, run: Run, folder: Path, overwrite: bool
) -> "Classifier":
    """Goes on from a checkpoint of the same config and data, and removes it once it has saved."""
    artifact = blank(config, train, validation)
    run = run.within(run_id(values_of(config), artifact.data))
    return finish(learn(artifact, train, validation, run), run, folder, overwrite)


def finish(artifact: Artifact, run: Run, folder: Path, overwrite: bool) -> "Classifier":
    model = build(artifact)
    model.save(folder, overwrite=overwrite)
    from mgel_tf.training import checkpoints

    for own in (run, *map(run.within, artifact.members)):
        checkpoints.remove(own.checkpoints)
    return model


def data_facts(config: Config, **parts: Examples | None) -> dict[str, Any]:
    """The size and hash of all that a model learns from or is measured on."""
    facts = {name: {"rows": len(p), "sha256": p.sha256()} for name, p in parts.items() if p}
    return facts | {f"file_{n}": {"sha256": _sha256(path)} for n, path in enumerate(config.files())}


def blank(config: Config, train: Examples, validation: Examples | None) -> Artifact:
    """A model's artifact, less what it has yet to learn."""
    train.require_both_classes()
    data = data_facts(config, train=train, validation=validation)
    thresholds = (DEFAULT_THRESHOLD,) * len(train.labels)
    return Artifact(config, train.labels, thresholds, data, np.unique(train.fingerprints), {})


def learn(artifact: Artifact, train: Examples, validation: Examples | None, run: Run) -> Artifact:
    if validation is None and artifact.config.threshold != "half":
        train, validation = hold_out(train, artifact.config.split_seed)
    from mgel_tf.models.preprocessor import Preprocessor

    preparer = Preprocessor.learned(artifact.config, train)
    parts = preparer.training_rows(train), None if validation is None else preparer.rows(validation)
    learned = model_class(artifact.config)._learn(artifact, *parts, run)
    arrays = {**learned.arrays, **preparer.arrays}
    return with_threshold(dataclasses.replace(learned, arrays=arrays), validation)


def with_threshold(artifact: Artifact, validation: Examples | None) -> Artifact:
    """Chosen as its config says. A label that the rows cannot tell about keeps its own."""
    if artifact.config.threshold == "half" or not validation:
        return artifact
    scores = build(artifact).predict(validation.texts)
    targets = validation.with_labels(artifact.labels).targets
    chosen = (best_for_macro_f1(*pair, slack=1) for pair in zip(targets.T, scores.T, strict=True))
    pairs = zip(chosen, artifact.thresholds, strict=True)
    thresholds = tuple(new or old for new, old in pairs)
    for label, threshold in zip(artifact.labels, thresholds, strict=True):
        log.info("The held-out rows chose the threshold %.4f for %s", threshold, quoted(label))
    return dataclasses.replace(artifact, thresholds=thresholds)


def _sha256(path: str) -> str:
    import tensorflow as tf

    digest = hashlib.sha256()
    with reading(path), tf.io.gfile.GFile(path, "rb") as stream:
        while block := stream.read(1 << 24):
            digest.update(block)
    return digest.hexdigest()
