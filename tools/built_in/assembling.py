"""Makes the two built-in models from their trained members."""

from dataclasses import replace

import numpy as np

from mgel_tf.models.registry import load_config
from mgel_tf.presets import packing
from mgel_tf.saving.artifact import Artifact
from tools.built_in import joining
from tools.built_in.calibrating import calibrated, finished
from tools.built_in.held_out import uncut
from tools.built_in.members import Members


def fast(members: Members) -> Artifact:
    held = members.held_out
    nblr, windows = calibrated(members.trained("nblr"), members.scores("nblr"), held)
    model = replace(nblr, config=load_config("fast"), arrays={**nblr.arrays, **members.normaliser})
    return finished(model, held.by_row(windows), held)


def accurate(members: Members) -> Artifact:
    """As the package stores it."""
    config, held = members.config, members.held_out
    names = list(config.members)
    assert names[0] == config.ensemble.first
    pairs = [calibrated(members.trained(name), members.scores(name), held) for name in names]
    scores = np.stack([windows for _, windows in pairs], axis=1)
    shares = joining.shares(names, scores, held)
    level = joining.clear_below(scores, shares, held)
    artifacts = {
        n: replace(uncut(r), seen=r.seen[:0]) for n, (r, _) in zip(names, pairs, strict=True)
    }
    config = replace(config, ensemble=replace(config.ensemble, clear_below=level))
    model = replace(pairs[0][0], config=config, arrays={"shares": shares}, members=artifacts)
    model = finished(model, held.by_row(joining.cascaded(scores, shares, level)), held)
    return packing.packed(model, packing.base_arrays())
