"""The model folder. docs/models.md describes the format. Nothing here imports TensorFlow."""

import hashlib
import io
import json
import re
import shutil
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from mgel_tf import atomic
from mgel_tf.config.settings import values_of
from mgel_tf.errors import InputError, quoted
from mgel_tf.models.registry import config_from
from mgel_tf.saving.artifact import Artifact

FORMAT_VERSION = 2
METADATA = "model.json"
_ARRAYS_FILE = re.compile(r"arrays-[0-9a-f]{12}\.npz")
_MEMBER_FOLDER = re.compile(r"members/[a-z0-9_-]+")
_SEEN = "training_texts"


def require_vacant(folder: Path, overwrite: bool) -> None:
    atomic.require_writable(folder / METADATA)
    if (folder / METADATA).exists() and any(folder.glob("arrays-*.npz")):
        if not overwrite:
            raise InputError(
                f"{folder} already holds a model; choose another folder, or replace it with"
                " --overwrite (overwrite=True in Python)"
            )
    elif folder.exists() and any(not _is_leftover(path) for path in folder.iterdir()):
        raise InputError(f"{folder} holds files but no model; choose a new or an empty folder")


def write(artifact: Artifact, folder: Path, overwrite: bool) -> None:
    """At every moment, the folder holds the whole of the old model or the whole of the new one."""
    require_vacant(folder, overwrite)
    if not folder.exists():
        with atomic.aside(folder) as new:
            _write_files(artifact, new)
            new.rename(folder)
        return
    # All else goes in under new names, so the rename of the metadata switches the whole.
    old = _members_in(folder)
    with atomic.aside(folder / METADATA) as new:
        arrays = _write_files(artifact, new, taken={path.name for path in folder.glob("members/*")})
        for name in (*_members_in(new), arrays, METADATA):
            (folder / name).parent.mkdir(exist_ok=True)
            (new / name).replace(folder / name)
    for path in folder.iterdir():
        if _ARRAYS_FILE.fullmatch(path.name) and path.name != arrays:
            path.unlink()
    for name in old:
        shutil.rmtree(folder / name, ignore_errors=True)


def amend(artifact: Artifact, folder: Path) -> None:
    """Stores the thresholds and scales of the model that is in the folder."""
    metadata = json.loads((folder / METADATA).read_text("utf-8-sig")) | _settable(artifact)
    with atomic.replacing_text(folder / METADATA) as stream:
        stream.write(json.dumps(metadata, indent=2) + "\n")


def _settable(artifact: Artifact) -> dict[str, Any]:
    thresholds = dict(zip(artifact.labels, artifact.thresholds, strict=True))
    return {"thresholds": thresholds, "half_toxic": artifact.scales}


def _members_in(folder: Path) -> list[str]:
    """The folders that a model's metadata names, if it can be read."""
    try:
        members = json.loads((folder / METADATA).read_text("utf-8-sig"))["members"]
        return [m["folder"] for m in members.values() if _MEMBER_FOLDER.fullmatch(m["folder"])]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


def read(folder: Path) -> Artifact:
    try:
        metadata = json.loads((folder / METADATA).read_text("utf-8-sig"))
        if metadata["format_version"] <= FORMAT_VERSION:
            return _artifact(metadata, folder)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise _damaged(folder, error) from error
    raise InputError(
        f"{folder} has format version {metadata['format_version']}, newer than the"
        f" {FORMAT_VERSION} that this release reads; upgrade mgel_tf"
    )


def _damaged(folder: Path, error: Exception) -> InputError:
    cause = f"{quoted(error.args[0])} is missing" if isinstance(error, KeyError) else error
    return InputError(f"the model {folder} is damaged ({cause}); copy it again, or train it again")


def _is_leftover(path: Path) -> bool:
    """Hidden files, and the arrays of a first save that was killed, are not a user's work."""
    return path.name.startswith(".") or bool(_ARRAYS_FILE.fullmatch(path.name))


def _write_files(artifact: Artifact, folder: Path, taken: Collection[str] = ()) -> str:
    folder.mkdir(parents=True)
    members = {}
    for member, inner in artifact.members.items():
        free = next(
            n for n in (f"{member}-{k}" if k else member for k in count()) if n not in taken
        )
        arrays = _write_files(inner, folder / "members" / free)
        members[member] = {"folder": f"members/{free}", "arrays": arrays}
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **{**artifact.arrays, _SEEN: artifact.seen})
    digest = hashlib.sha256(archive.getbuffer()).hexdigest()
    name = f"arrays-{digest[:12]}.npz"
    metadata = {
        "format_version": FORMAT_VERSION,
        "kind": artifact.config.kind,
        "labels": artifact.labels,
        **_settable(artifact),
        "config": values_of(artifact.config),
        "data": artifact.data,
        "arrays": {"file": name, "sha256": digest},
        **({"members": members} if members else {}),
    }
    (folder / name).write_bytes(archive.getbuffer())
    (folder / METADATA).write_text(json.dumps(metadata, indent=2) + "\n")
    atomic.flush(folder)
    return name


def _artifact(metadata: dict[str, Any], folder: Path) -> Artifact:
    name, labels = metadata["arrays"]["file"], tuple(metadata["labels"])
    if not _ARRAYS_FILE.fullmatch(name):
        raise ValueError(f"{quoted(name)} is not a name for its arrays")
    content = (folder / name).read_bytes()
    if hashlib.sha256(content).hexdigest() != metadata["arrays"]["sha256"]:
        raise ValueError(f"{name} does not match its hash")
    thresholds = tuple(float(metadata["thresholds"][label]) for label in labels)
    if len(set(labels)) < len(labels) or not all(0 <= value <= 1 for value in thresholds):
        raise ValueError("each label must stand once, with a threshold from 0 to 1")
    if metadata["kind"] != metadata["config"]["kind"]:
        raise ValueError(f"its kind, {quoted(metadata['kind'])}, is not its config's")
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    config = config_from(metadata["config"])
    members = {
        name: _member(entry, folder) for name, entry in dict(metadata.get("members", {})).items()
    }
    scales = {n: (float(a), float(b)) for n, (a, b) in dict(metadata.get("half_toxic", {})).items()}
    seen = arrays.pop(_SEEN)
    return Artifact(config, labels, thresholds, metadata["data"], seen, arrays, members, scales)


def _member(entry: dict[str, str], folder: Path) -> Artifact:
    if not _MEMBER_FOLDER.fullmatch(entry["folder"]):
        raise ValueError(f"{quoted(entry['folder'])} is not a name for a member's folder")
    if not (folder / entry["folder"] / entry["arrays"]).is_file():
        raise ValueError(f"{entry['folder']} is not the member that it was weighed with")
    return read(folder / entry["folder"])
