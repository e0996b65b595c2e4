"""The folder that `pretrain` writes, on any `tf.io.gfile` path.

An object store has no atomic rename. So the arrays get a fresh name, and the metadata goes last.
"""

import hashlib
import io
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.models.bert.config import ENCODER_METADATA
from mgel_tf.training.checkpoints import Arrays

FORMAT_VERSION = 1
_ARRAYS_FILE = re.compile(r"encoder-[0-9a-f]{12}\.npz")
gfile = tf.io.gfile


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


def write(folder: str, arrays: Arrays, facts: Mapping[str, Any]) -> None:
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    digest = hashlib.sha256(archive.getbuffer()).hexdigest()
    name = f"encoder-{digest[:12]}.npz"
    metadata = {
        "format_version": FORMAT_VERSION,
        **facts,
        "arrays": {"file": name, "sha256": digest},
    }
    gfile.makedirs(folder)
    for target, content in (
        (name, archive.getvalue()),
        (ENCODER_METADATA, json.dumps(metadata, indent=2)),
    ):
        aside = f"{folder}/.{target}"
        if gfile.exists(aside):  # on ram://, writing appends
            gfile.remove(aside)
        tf.io.write_file(aside, content)
        gfile.rename(aside, f"{folder}/{target}", overwrite=True)
    for old in gfile.listdir(folder):
        if _ARRAYS_FILE.fullmatch(old) and old != name:
            gfile.remove(f"{folder}/{old}")


def read(folder: str) -> Arrays:
    try:
        metadata = json.loads(tf.io.read_file(f"{folder}/{ENCODER_METADATA}").numpy())
        if metadata["format_version"] <= FORMAT_VERSION:
            content = tf.io.read_file(f"{folder}/{metadata['arrays']['file']}").numpy()
            if hashlib.sha256(content).hexdigest() != metadata["arrays"]["sha256"]:
                raise ValueError("its arrays do not match their hash")
            return dict(np.load(io.BytesIO(content), allow_pickle=False))
    except (tf.errors.OpError, ValueError, LookupError, TypeError) as error:
        cause = getattr(error, "message", error)
        raise InputError(f"the encoder {folder} is damaged ({cause}); copy it again") from error
    raise InputError(f"{folder} has a newer format than this release reads; upgrade mgel_tf")
