"""Opens a model by its name, its folder or its place on the hub."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING

from mgel_tf.errors import InputError, listed
from mgel_tf.models.registry import config_from
from mgel_tf.presets.packing import PRESETS, read_preset
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.saving.hub.checkpoint import SCHEME
from mgel_tf.saving.hub.classifiers import read_classifier

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier


def load(source: str | os.PathLike[str], skip_quotes: bool = False) -> "Classifier":
    return build(read(source, skip_quotes))


def read(source: str | os.PathLike[str], skip_quotes: bool = False) -> Artifact:
    """Opens and checks a model. A built-in name always means the built-in; "./fast" is a folder."""
    if isinstance(source, str) and source in PRESETS:
        artifact = read_preset(source)
    elif is_checkpoint(source):
        artifact = read_classifier(os.fspath(source), config_from)
    else:
        artifact = _read_folder(Path(source))
    config = (
        dataclasses.replace(artifact.config, skip_quotes=True) if skip_quotes else artifact.config
    )
    return dataclasses.replace(artifact, config=config)


def is_checkpoint(source: str | os.PathLike[str]) -> bool:
    """Whether it is a classifier on the hub, or a folder that transformers wrote."""
    if os.fspath(source).startswith(SCHEME):
        return True
    return (
        Path(source, "config.json").is_file() and not Path(source, model_folder.METADATA).exists()
    )


def _read_folder(folder: Path) -> Artifact:
    if not folder.is_dir():
        raise InputError(
            f"no model {folder}; give a model folder, {SCHEME}owner/name, or {listed(PRESETS)}"
        )
    if not (folder / model_folder.METADATA).exists():
        raise InputError(
            f"{folder} has no {model_folder.METADATA}; give a folder that `train` wrote"
        )
    return model_folder.read(folder)


def build(artifact: Artifact) -> "Classifier":
    from mgel_tf.models.classifier import Classifier

    return Classifier(artifact)
