"""The built-in models. The package carries only what we trained, and nothing twice.

`accurate` shares its NBLR member, its normaliser and its training texts with `fast`, and its
encoder is stored as a change to a public one.
"""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgel_tf.errors import InputError
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.saving.hub.encoders import read_pretrained

Arrays = dict[str, np.ndarray]

PRESETS = {name: Path(__file__).parents[1] / "presets" / name for name in ("fast", "accurate")}
BASE_VARIABLE = "MGEL_ENCODER_DIR"
_BASE = "sentence-transformers/all-MiniLM-L6-v2"
_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_SHA256 = {
    "config.json": "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
    "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    "tokenizer_config.json": "acb92769e8195aabd29b7b2137a9e6d6e25c476a4f15aa4355c233426c61576b",
    "vocab.txt": "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
}
_NORMALISER = "normalise_"


def read_preset(name: str) -> Artifact:
    artifact = model_folder.read(PRESETS[name])
    return artifact if name == "fast" else unpacked(artifact, read_preset("fast"), base_arrays())


def packed(accurate: Artifact, base: Arrays) -> Artifact:
    """What the package stores. Each change to a weight is rounded to one of 255 steps."""
    encoder, arrays = accurate.members["subword"], {}
    for name, array in encoder.arrays.items():
        if name not in base:
            arrays[name] = array
        elif not np.array_equal(array, base[name]):
            change = array - base[name]
            step = np.maximum(np.abs(change).max(axis=0), 1e-12) / np.float32(127)
            arrays |= {
                f"change_{name}": np.rint(change / step).astype(np.int8),
                f"step_{name}": step,
            }
    nblr = replace(accurate.members["nblr"], arrays={})
    members = {**accurate.members, "nblr": nblr, "subword": replace(encoder, arrays=arrays)}
    shares = {"shares": accurate.arrays["shares"]}
    return replace(accurate, arrays=shares, members=members, seen=accurate.seen[:0])


def unpacked(stored: Artifact, fast: Artifact, base: Arrays) -> Artifact:
    own, arrays = stored.members["subword"].arrays, dict(base)
    for name, array in own.items():
        if name.startswith("change_"):
            weight = name.removeprefix("change_")
            arrays[weight] = base[weight] + array * own[f"step_{weight}"]
        elif not name.startswith("step_"):
            arrays[name] = array
    normaliser = {name: a for name, a in fast.arrays.items() if name.startswith(_NORMALISER)}
    ngrams = {name: a for name, a in fast.arrays.items() if name not in normaliser}
    members = {
        **stored.members,
        "nblr": replace(stored.members["nblr"], arrays=ngrams),
        "subword": replace(stored.members["subword"], arrays=arrays),
    }
    return replace(stored, arrays={**stored.arrays, **normaliser}, members=members, seen=fast.seen)


def base_arrays() -> Arrays:
    arrays = read_pretrained(str(base_folder()))
    return {name: array for name, array in arrays.items() if name != "architecture"}


def base_folder() -> Path:
    """The public encoder's files, checked against their hashes."""
    folder = Path(os.environ.get(BASE_VARIABLE) or _downloaded()).expanduser()
    for name, expected in _SHA256.items():
        path = folder / name
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != expected:
            raise InputError(
                f"{path} is missing, or is not the file that `accurate` was built on;"
                f" get it again from {_BASE} at revision {_REVISION}"
            )
    return folder


def _downloaded() -> Path:
    """A revision's files that are in the hub's cache need no network."""
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(_BASE, name, revision=_REVISION) for name in _SHA256]
    except Exception as error:  # the hub's client has its own errors, and passes on its transport's
        raise InputError(
            f"`accurate` needs {_BASE} (91 MB) from the Hugging Face hub, which could not be"
            f" fetched ({type(error).__name__}); connect once, or put its {', '.join(_SHA256)}"
            f" in a folder and set {BASE_VARIABLE} to it"
        ) from error
    return Path(paths[0]).parent
