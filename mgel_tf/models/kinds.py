"""The table of model kinds, and the two ways to get a model: load one, or fit one."""

import dataclasses
import hashlib
import logging
import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.files import reading
from mgel_tf.data.splits import hold_out
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.evaluation.thresholds import best_for_macro_f1
from mgel_tf.models import storage
from mgel_tf.models.built_in import PRESETS, read_preset
from mgel_tf.schemas.common import Config
from mgel_tf.settings import values_of
from mgel_tf.training.run import Run, fingerprint

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier

log = logging.getLogger(__name__)

# Named, not imported: TensorFlow loads only once the input has been found sound.
KINDS = {
    "nblr": "mgel_tf.models.nblr:Nblr",
    "cnn": "mgel_tf.models.neural:Neural",
    "bilstm": "mgel_tf.models.neural:Neural",
    "bert": "mgel_tf.models.bert:Bert",
    "enhanced_bert": "mgel_tf.models.bert:Bert",
    "mgel": "mgel_tf.models.mgel:Mgel",
    "task_ensemble": "mgel_tf.models.task_ensemble:TaskEnsemble",
}
DEFAULT_THRESHOLD = 0.5


def load(source: str | os.PathLike[str], skip_quotes: bool = False) -> "Classifier":
    return build(read(source, skip_quotes))


def read(source: str | os.PathLike[str], skip_quotes: bool = False) -> storage.Record:
    """Opens and checks a model. A built-in name always means the built-in; "./fast" is a folder."""
    built_in = isinstance(source, str) and source in PRESETS
    record = read_preset(str(source)) if built_in else _read_folder(Path(source))
    config = dataclasses.replace(record.config, skip_quotes=True) if skip_quotes else record.config
    return dataclasses.replace(record, config=config)


def _read_folder(folder: Path) -> storage.Record:
    if not folder.is_dir():
        raise InputError(f"no model {folder}; give a model folder or one of {listed(PRESETS)}")
    if not (folder / storage.METADATA).exists():
        raise InputError(f"{folder} has no {storage.METADATA}; give a folder that `train` wrote")
    return storage.read(folder)


def build(record: storage.Record) -> "Classifier":
    kind = _class_of(record.config)
    try:
        return kind(record)
    except (ValueError, KeyError) as error:
        raise InputError(
            f"the model is damaged: its {storage.METADATA} does not fit its arrays ({error});"
            " restore that file"
        ) from error


def fit(config: Config, train: Examples, validation: Examples | None = None) -> "Classifier":
    return build(learn(blank(config, train, validation), train, validation, Run()))


def fit_and_save(
    config: Config, train: Examples, validation: Examples, run: Run, folder: Path, overwrite: bool
) -> "Classifier":
    """Goes on from a checkpoint of the same config and data, and removes it once it has saved."""
    record = blank(config, train, validation)
    run = run.within(fingerprint(values_of(config), record.data))
    return finish(learn(record, train, validation, run), run, folder, overwrite)


def finish(record: storage.Record, run: Run, folder: Path, overwrite: bool) -> "Classifier":
    model = build(record)
    model.save(folder, overwrite=overwrite)
    from mgel_tf.training import checkpoints

    for own in (run, *map(run.within, record.members)):
        checkpoints.remove(own.checkpoints)
    return model


def data_facts(config: Config, **parts: Examples | None) -> dict[str, Any]:
    """The size and hash of all that a model learns from or is measured on."""
    facts = {name: {"rows": len(p), "sha256": p.sha256()} for name, p in parts.items() if p}
    return facts | {f"file_{n}": {"sha256": _sha256(path)} for n, path in enumerate(config.files())}


def blank(config: Config, train: Examples, validation: Examples | None) -> storage.Record:
    """A model's record, less what it has yet to learn."""
    train.require_both_classes()
    data = data_facts(config, train=train, validation=validation)
    thresholds = (DEFAULT_THRESHOLD,) * len(train.labels)
    return storage.Record(config, train.labels, thresholds, data, np.unique(train.identities), {})


def learn(
    record: storage.Record, train: Examples, validation: Examples | None, run: Run
) -> storage.Record:
    if validation is None and record.config.threshold != "half":
        train, validation = hold_out(train, record.config.split_seed)
    from mgel_tf.models.preparing import Preparer

    preparer = Preparer.learned(record.config, train)
    parts = preparer.training_rows(train), None if validation is None else preparer.rows(validation)
    learned = _class_of(record.config)._learn(record, *parts, run)
    arrays = {**learned.arrays, **preparer.arrays}
    return with_threshold(dataclasses.replace(learned, arrays=arrays), validation)


def with_threshold(record: storage.Record, validation: Examples | None) -> storage.Record:
    """Chosen as its config says. A label that the rows cannot tell about keeps its own."""
    if record.config.threshold == "half" or not validation:
        return record
    scores = build(record).predict(validation.texts)
    targets = validation.with_labels(record.labels).targets
    chosen = (best_for_macro_f1(*pair, slack=1) for pair in zip(targets.T, scores.T, strict=True))
    pairs = zip(chosen, record.thresholds, strict=True)
    thresholds = tuple(new or old for new, old in pairs)
    for label, threshold in zip(record.labels, thresholds, strict=True):
        log.info("The held-out rows chose the threshold %.4f for %s", threshold, quoted(label))
    return dataclasses.replace(record, thresholds=thresholds)


def _sha256(path: str) -> str:
    import tensorflow as tf

    digest = hashlib.sha256()
    with reading(path), tf.io.gfile.GFile(path, "rb") as stream:
        while block := stream.read(1 << 24):
            digest.update(block)
    return digest.hexdigest()


def _class_of(config: Config) -> type["Classifier"]:
    return pkgutil.resolve_name(KINDS[config.kind])
