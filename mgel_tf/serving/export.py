"""Writes a model as the next numbered version of a SavedModel, for TF Serving."""

import json
import tempfile
from pathlib import Path

import tensorflow as tf

from mgel_tf import atomic
from mgel_tf.errors import InputError, listed
from mgel_tf.models.classifier import Classifier
from mgel_tf.serving.bundle import GRAPH, LABELS, write_bundle


def export(model: Classifier, folder: str | Path, relabel: bool = False) -> str:
    """Returns the version's path. A server that watches the folder never sees half of one."""
    root = str(folder).rstrip("/") or "/"
    versions = _versions(root)
    if not relabel:
        _require_same_labels(model, [f"{root}/{version}" for version in versions])
    target = f"{root}/{max(map(int, versions), default=0) + 1}"
    if "://" not in root:
        with atomic.aside(Path(root) / "export") as new:
            write_bundle(model, new)
            atomic.flush(new)
            new.rename(target)
        return target
    with tempfile.TemporaryDirectory() as scratch:
        write_bundle(model, Path(scratch))
        _upload(Path(scratch), target)
    return target


def _versions(root: str) -> list[str]:
    """The newest first."""
    names = tf.io.gfile.listdir(root) if tf.io.gfile.exists(root) else []
    return sorted(filter(str.isdecimal, {n.split("/")[0] for n in names}), key=int, reverse=True)


def _require_same_labels(model: Classifier, versions: list[str]) -> None:
    """Clients read the scores by their place."""
    path = next(filter(tf.io.gfile.exists, (f"{version}/{LABELS}" for version in versions)), None)
    if path is None:
        return
    try:
        with tf.io.gfile.GFile(path, "rb") as stream:
            labels = tuple(json.loads(stream.read())["labels"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"cannot read the labels in {path}; --relabel goes on without") from error
    if labels != model.labels:
        raise InputError(
            f"the last version's labels are {listed(labels)}, not {listed(model.labels)}; use"
            " another folder, or --relabel once its clients are ready"
        )


def _upload(source: Path, target: str) -> None:
    """An object store has no atomic rename. A server cannot load a version without its graph."""
    files = (path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file())
    for name in sorted(files, key=lambda name: name == GRAPH):
        tf.io.gfile.makedirs(f"{target}/{name}".rpartition("/")[0])
        tf.io.gfile.copy(str(source / name), f"{target}/{name}")
