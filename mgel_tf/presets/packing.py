"""The built-in models, as the package stores them: in 8 bits, and nothing twice.

`accurate` has the members, the normaliser and the training texts of `fast`, and one member more.
`multilingual` stores its encoder as `changes`, and what of its normaliser differs from that one.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgel_tf.presets import changes
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact

Arrays = dict[str, np.ndarray]

PRESETS = {name: Path(__file__).parent / name for name in ("fast", "accurate", "multilingual")}
_STEPS = "steps/"


def read_preset(name: str) -> Artifact:
    stored = model_folder.read(PRESETS[name])
    return unpacked(stored, None if name == "fast" else read_preset("fast"))


def packed(model: Artifact, base: Artifact | None = None) -> Artifact:
    """Less what `base` has too."""
    shared = base.members if base else {}
    members = {
        name: replace(own, arrays={} if own.same_as(shared.get(name, model)) else narrowed(own))
        for name, own in model.members.items()
    }
    if not base:
        return replace(model, members=members)
    own = {n: a for n, a in model.arrays.items() if not np.array_equal(a, base.arrays.get(n, ()))}
    seen = model.seen[:0] if np.array_equal(model.seen, base.seen) else model.seen
    return replace(model, members=members, arrays=own, seen=seen)


def unpacked(stored: Artifact, base: Artifact | None = None) -> Artifact:
    members = {
        name: base.members[name] if base and not own.arrays else widened(own)
        for name, own in stored.members.items()
    }
    if not base:
        return replace(stored, members=members)
    seen = stored.seen if len(stored.seen) else base.seen
    return replace(stored, members=members, arrays={**base.arrays, **stored.arrays}, seen=seen)


def narrowed(member: Artifact) -> Arrays:
    """An encoder's matrices in steps, with a step's size for each row.

    Changes are so much smaller than weights that 31 steps hold them, and those compress well.
    """
    arrays, most = (changes.of(member), 15) if changes.too_large(member) else (member.arrays, 127)
    found = dict(arrays)
    for name, array in arrays.items():
        if name.startswith("weights/encoder") and name.endswith(("/kernel", "/embeddings")):
            steps = np.abs(array).max(axis=tuple(range(1, array.ndim)), keepdims=True) / most
            found[name] = np.rint(array / np.where(steps, steps, 1)).astype(np.int8)
            found[_STEPS + name] = steps
    return found


def widened(member: Artifact) -> Artifact:
    whole = replace(member, arrays=_in_floats(member.arrays))
    return changes.applied(whole) if changes.DIGEST in member.arrays else whole


def _in_floats(arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {
        name: array * arrays[_STEPS + name] if _STEPS + name in arrays else array
        for name, array in arrays.items()
        if not name.startswith(_STEPS)
    }
