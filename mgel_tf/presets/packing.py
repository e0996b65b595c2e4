"""The built-in models, as the package stores them: in 8 bits, and nothing twice.

`accurate` has the members, the normaliser and the training texts of `fast`, and one member more.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact

Arrays = dict[str, np.ndarray]

PRESETS = {name: Path(__file__).parents[1] / "presets" / name for name in ("fast", "accurate")}
_STEPS = "steps/"


def read_preset(name: str) -> Artifact:
    stored = model_folder.read(PRESETS[name])
    return unpacked(stored, None if name == "fast" else read_preset("fast"))


def packed(model: Artifact, base: Artifact | None = None) -> Artifact:
    """Less what `base` has too."""
    shared = base.members if base else {}
    members = {
        name: replace(own, arrays={} if name in shared else narrowed(own.arrays))
        for name, own in model.members.items()
    }
    if not base:
        return replace(model, members=members)
    own = {n: a for n, a in model.arrays.items() if not np.array_equal(a, base.arrays.get(n, ()))}
    return replace(model, members=members, arrays=own, seen=model.seen[:0])


def unpacked(stored: Artifact, base: Artifact | None = None) -> Artifact:
    members = {n: replace(own, arrays=widened(own.arrays)) for n, own in stored.members.items()}
    if not base:
        return replace(stored, members=members)
    arrays = {**base.arrays, **stored.arrays}
    return replace(stored, members={**members, **base.members}, arrays=arrays, seen=base.seen)


def narrowed(arrays: Mapping[str, np.ndarray]) -> Arrays:
    """An encoder's matrices in 255 steps, with a step's size for each row."""
    found = dict(arrays)
    for name, array in arrays.items():
        if name.startswith("weights/encoder") and name.endswith(("/kernel", "/embeddings")):
            steps = np.abs(array).max(axis=tuple(range(1, array.ndim)), keepdims=True) / 127
            found[name] = np.rint(array / np.where(steps, steps, 1)).astype(np.int8)
            found[_STEPS + name] = steps
    return found


def widened(arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {
        name: array * arrays[_STEPS + name] if _STEPS + name in arrays else array
        for name, array in arrays.items()
        if not name.startswith(_STEPS)
    }
