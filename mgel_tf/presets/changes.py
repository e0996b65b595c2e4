"""A tuned encoder that is too large for the package, as its changes to the one it started from."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mgel_tf.errors import InputError
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.saving.artifact import Artifact
from mgel_tf.saving.hub.encoders import read_pretrained

Arrays = dict[str, np.ndarray]

FOLDER = "MGEL_ENCODER_DIR"
DIGEST = "start_sha256"
_MOST_WEIGHTS = 30_000_000
_OF_START = ("weights/encoder", "tokens_")


def too_large(member: Artifact) -> bool:
    return member.parameters > _MOST_WEIGHTS


def of(member: Artifact) -> Arrays:
    """An array that training left as it was is left out."""
    start = _start(member)
    changed = {
        name: array - start[name] if name in start else array
        for name, array in member.arrays.items()
        if not np.array_equal(array, start.get(name, ()))
    }
    return changed | {DIGEST: _digest(start)}


def applied(stored: Artifact) -> Artifact:
    start, changed = _start(stored), dict(stored.arrays)
    if not np.array_equal(changed.pop(DIGEST), _digest(start)):
        where = f"{FOLDER} names" if os.environ.get(FOLDER) else "the hub's cache holds"
        raise InputError(f"{where} another encoder than {_source(stored)}; download that again")
    added = {name: start[name] + own if name in start else own for name, own in changed.items()}
    return replace(stored, arrays=start | added)


def _source(member: Artifact) -> str:
    assert isinstance(member.config, BertConfig)
    return member.config.encoder.start


def _start(member: Artifact) -> Arrays:
    folder = os.path.expanduser(os.environ.get(FOLDER, ""))
    if folder and not os.path.isdir(folder):
        raise InputError(f"{FOLDER} must be a folder with the files of {_source(member)}")
    try:
        arrays = read_pretrained(folder or _source(member))
    except InputError as error:
        named = f"{FOLDER} must be unset, or hold the files of {_source(member)}"
        advice = named if folder else f"for a built-in model, name it in {FOLDER}"
        raise InputError(f"{error} ({advice})") from error
    return {name: array for name, array in arrays.items() if name.startswith(_OF_START)}


def _digest(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return np.frombuffer(digest.digest(), np.uint8)
