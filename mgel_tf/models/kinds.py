"""The table of model kinds, and the two ways to get a model: load one, or fit one."""

import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mgel_tf.config import Config
from mgel_tf.data.examples import Examples
from mgel_tf.errors import InputError, listed
from mgel_tf.models import storage

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier

# Named, not imported: TensorFlow loads only once the input has been found sound.
KINDS = {"nblr": "mgel_tf.models.nblr:Nblr"}
PRESETS = {"fast": Path(__file__).parents[1] / "presets" / "fast"}
DEFAULT_THRESHOLD = 0.5


def load(source: str | os.PathLike[str]) -> "Classifier":
    return build(read(source))


def read(source: str | os.PathLike[str]) -> storage.Record:
    """Opens and checks a model. A built-in name always means the built-in; "./fast" is a folder."""
    folder = PRESETS[source] if isinstance(source, str) and source in PRESETS else Path(source)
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
    train.require_both_classes()
    kind = _class_of(config)
    parts = {"train": train, "validation": validation}
    data = {name: {"rows": len(p), "sha256": p.sha256()} for name, p in parts.items() if p}
    thresholds = (DEFAULT_THRESHOLD,) * len(train.labels)
    arrays = kind._fit(config, train, validation)
    seen = np.unique(train.identities)
    return kind(storage.Record(config, train.labels, thresholds, data, seen, arrays))


def _class_of(config: Config) -> type["Classifier"]:
    return pkgutil.resolve_name(KINDS[config.kind])
