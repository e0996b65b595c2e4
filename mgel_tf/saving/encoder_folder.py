"""The folder that `pretrain` writes, on any `tf.io.gfile` path.

An object store has no atomic rename. So the arrays get a fresh name, and the metadata goes last.
"""

import hashlib
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf import atomic
from mgel_tf.errors import InputError
from mgel_tf.saving.artifact import ENCODER_METADATA
from mgel_tf.saving.migrations import with_named_weights

FORMAT_VERSION = 2
_ARRAYS_FILE = re.compile(r"encoder-[0-9a-f]{12}\.npz")
gfile = tf.io.gfile
Arrays = dict[str, np.ndarray]


def exists(folder: str) -> bool:
    try:
        return gfile.exists(f"{folder}/{ENCODER_METADATA}")
    except tf.errors.OpError as error:
        raise InputError(f"cannot reach {folder} ({error.message}); check the path") from error


def require_vacant(folder: str, overwrite: bool) -> None:
    if exists(folder):
        if not overwrite:
            raise InputError(
                f"{folder} already holds an encoder; choose another, or add --overwrite"
            )
    elif gfile.exists(folder) and (
        not gfile.isdir(folder)
        or any(not _ARRAYS_FILE.fullmatch(n) and n[:1] != "." for n in gfile.listdir(folder))
    ):
        raise InputError(f"{folder} holds files but no encoder; choose a new or an empty folder")


def write(folder: str, arrays: Arrays, facts: Mapping[str, Any], overwrite: bool = True) -> None:
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    digest = hashlib.sha256(archive.getbuffer()).hexdigest()
    name = f"encoder-{digest[:12]}.npz"
    metadata = {
        "format_version": FORMAT_VERSION,
        **facts,
        "arrays": {"file": name, "sha256": digest},
    }
    files = {name: archive.getvalue(), ENCODER_METADATA: json.dumps(metadata, indent=2).encode()}

    def fill(new: Path) -> list[str]:
        for target, content in files.items():
            (new / target).write_bytes(content)
        return list(files)

    if "://" in folder:
        require_vacant(folder, overwrite)
        _upload(folder, files)
    else:
        atomic.write_folder(
            Path(folder), fill, lambda: require_vacant(folder, overwrite), lambda: _owned(folder)
        )


def _owned(folder: str) -> list[str]:
    return list(filter(_ARRAYS_FILE.fullmatch, gfile.listdir(folder)))


def _upload(folder: str, files: Mapping[str, bytes]) -> None:
    gfile.makedirs(folder)
    old = _owned(folder)
    for target, content in files.items():
        aside = f"{folder}/.{target}"
        if gfile.exists(aside):  # on ram://, writing appends
            gfile.remove(aside)
        tf.io.write_file(aside, content)
        gfile.rename(aside, f"{folder}/{target}", overwrite=True)
    for name in set(old) - files.keys():
        gfile.remove(f"{folder}/{name}")


def read(folder: str) -> Arrays:
    """One whole encoder, even while another process replaces it on a local disk."""
    if "://" in folder:
        return _read(folder)
    return atomic.read_folder(Path(folder, ENCODER_METADATA), lambda: _read(folder))


def _read(folder: str) -> Arrays:
    try:
        metadata = json.loads(tf.io.read_file(f"{folder}/{ENCODER_METADATA}").numpy())
        if metadata["format_version"] <= FORMAT_VERSION:
            content = tf.io.read_file(f"{folder}/{metadata['arrays']['file']}").numpy()
            if hashlib.sha256(content).hexdigest() != metadata["arrays"]["sha256"]:
                raise ValueError("its arrays do not match their hash")
            return with_named_weights(dict(np.load(io.BytesIO(content), allow_pickle=False)))
    except (tf.errors.OpError, ValueError, LookupError, TypeError) as error:
        cause = getattr(error, "message", error)
        raise InputError(f"the encoder {folder} is damaged ({cause}); copy it again") from error
    raise InputError(f"{folder} has a newer format than this release reads; upgrade mgel_tf")
