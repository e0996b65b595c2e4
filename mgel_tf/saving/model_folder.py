"""The model folder. docs/models.md describes the format. Nothing here imports TensorFlow."""

import hashlib
import io
import json
import re
from collections.abc import Callable, Collection, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from mgel_tf import atomic
from mgel_tf.config.sections import Config
from mgel_tf.config.settings import values_of
from mgel_tf.errors import InputError, quoted
from mgel_tf.models.registry import config_from
from mgel_tf.saving.artifact import Artifact
from mgel_tf.saving.migrations import with_named_weights

FORMAT_VERSION = 3
METADATA = "model.json"
_ARRAYS_FILE = re.compile(r"arrays-[0-9a-f]{12}\.npz")
_MEMBER_FOLDER = re.compile(r"members/[a-z0-9_-]+")
_SEEN = "training_texts"


ParseConfig = Callable[[Mapping[str, Any]], Config]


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

    def fill(new: Path) -> list[str]:
        arrays = _write_files(artifact, new, taken={path.name for path in folder.glob("members/*")})
        return [arrays, *_members_in(new), METADATA]

    atomic.require_writable(folder / METADATA)
    atomic.write_folder(
        folder, fill, lambda: require_vacant(folder, overwrite), lambda: _owned(folder, artifact)
    )


def amend(
    new: Artifact,
    folder: Path,
    old: Artifact | None = None,
    parse_config: ParseConfig = config_from,
) -> None:
    """Stores the thresholds and scales of `new`, if the folder still holds `old`."""
    with atomic.locked(folder):
        if not _read(folder, parse_config).same_as(old or new):
            raise InputError(
                f"another command changed the model {folder} meanwhile; run this again"
            )
        metadata = json.loads((folder / METADATA).read_text("utf-8-sig")) | _settable(new)
        with atomic.replacing_text(folder / METADATA) as stream:
            stream.write(json.dumps(metadata, indent=2) + "\n")


def _owned(folder: Path, new: Artifact) -> list[str]:
    """The files of the model that is there, and those that a killed save has left."""
    arrays = [path.name for path in folder.iterdir() if _ARRAYS_FILE.fullmatch(path.name)]
    named = _members_in(folder)
    members = [
        name
        for path in folder.glob("members/*")
        if (name := f"members/{path.name}") in named
        or re.sub(r"-\d+$", "", path.name) in new.members
    ]
    return arrays + members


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


def read(folder: Path, parse_config: ParseConfig = config_from) -> Artifact:
    """One whole model, even while another process replaces it."""
    return atomic.read_folder(folder / METADATA, lambda: _read(folder, parse_config))


def _read(folder: Path, parse_config: ParseConfig) -> Artifact:
    try:
        metadata = json.loads((folder / METADATA).read_text("utf-8-sig"))
        if metadata["format_version"] <= FORMAT_VERSION:
            return _artifact(metadata, folder, parse_config)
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
    """Hidden files, and the parts of a first save that was killed, are not a user's work."""
    if path.name == "members":  # the arrays go in before them
        return any(path.parent.glob("arrays-*.npz"))
    return path.name.startswith(".") or bool(_ARRAYS_FILE.fullmatch(path.name))


def _write_files(artifact: Artifact, folder: Path, taken: Collection[str] = ()) -> str:
    folder.mkdir(parents=True, exist_ok=True)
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
        "fingerprint": "coarse" if artifact.coarse_seen else "full",
        "arrays": {"file": name, "sha256": digest},
        **({"members": members} if members else {}),
    }
    (folder / name).write_bytes(archive.getbuffer())
    (folder / METADATA).write_text(json.dumps(metadata, indent=2) + "\n")
    return name


def _artifact(metadata: dict[str, Any], folder: Path, parse_config: ParseConfig) -> Artifact:
    name, labels = metadata["arrays"]["file"], tuple(metadata["labels"])
    if not _ARRAYS_FILE.fullmatch(name):
        raise ValueError(f"{quoted(name)} is not a name for its arrays")
    content = (folder / name).read_bytes()
    if hashlib.sha256(content).hexdigest() != metadata["arrays"]["sha256"]:
        raise ValueError(f"{name} does not match its hash")
    thresholds = tuple(float(metadata["thresholds"][label]) for label in labels)
    if len(set(labels)) < len(labels) or not all(0 <= value <= 1 for value in thresholds):
        raise ValueError("each label must stand once, with a threshold from 0 to 1")
    if set(metadata["thresholds"]) != set(labels):
        raise ValueError("its labels are not those of its thresholds")
    if metadata["kind"] != metadata["config"]["kind"]:
        raise ValueError(f"its kind, {quoted(metadata['kind'])}, is not its config's")
    arrays = with_named_weights(dict(np.load(io.BytesIO(content), allow_pickle=False)))
    config = parse_config(metadata["config"])
    members = {
        name: _member(entry, folder, parse_config)
        for name, entry in dict(metadata.get("members", {})).items()
    }
    scales = {n: (float(a), float(b)) for n, (a, b) in dict(metadata.get("half_toxic", {})).items()}
    seen, coarse = arrays.pop(_SEEN), metadata.get("fingerprint") != "full"
    return Artifact(
        config, labels, thresholds, metadata["data"], seen, arrays, members, scales, coarse
    )


def _member(entry: dict[str, str], folder: Path, parse_config: ParseConfig) -> Artifact:
    if not _MEMBER_FOLDER.fullmatch(entry["folder"]):
        raise ValueError(f"{quoted(entry['folder'])} is not a name for a member's folder")
    if not (folder / entry["folder"] / entry["arrays"]).is_file():
        raise ValueError(f"{entry['folder']} is not the member that it was weighed with")
    return _read(folder / entry["folder"], parse_config)
