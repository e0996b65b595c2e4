"""`train --init`: a saved model goes on learning from new rows."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mgel_tf.config import settings
from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.models import learning, loading
from mgel_tf.models.registry import config_from
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run, run_id

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier

# The other keys shaped what the model has learned.
_FREE: tuple[str, ...] = ("seed", "split_seed", "threshold", "windows", "disguise", "skip_quotes")
_FREE += ("nblr", "training", "joint", "members")


def with_overrides(artifact: Artifact, overrides: Mapping[str, Any]) -> Artifact:
    """`overrides` are nested. Those under "members" go to the members themselves."""
    for key in overrides.keys() - set(_FREE):
        raise InputError(f"--init fixes config key {quoted(key)}; only {listed(_FREE)} may change")
    own, inner = dict(overrides), overrides.get("members", {})
    own.pop("members", None)
    if not isinstance(inner, Mapping) or not all(
        name in artifact.members and isinstance(inner[name], Mapping) for name in inner
    ):
        raise InputError(f"the model's members are {listed(artifact.members) or 'none'}")
    config = config_from(settings.merged(values_of(artifact.config), own))
    members = {name: with_overrides(m, inner.get(name, {})) for name, m in artifact.members.items()}
    return dataclasses.replace(artifact, config=config, members=members)


def adapt_and_save(
    start: Artifact, train: Examples, validation: Examples, run: Run, folder: Path, overwrite: bool
) -> "Classifier":
    """Goes on from a checkpoint of the same model and data, and removes it once it has saved."""
    run = run.within(run_id(_facts(start), train.sha256(), validation.sha256()))
    artifact = learning.with_threshold(_adapted(start, train, validation, run), validation)
    return learning.finish(artifact, run, folder, overwrite)


def _adapted(start: Artifact, train: Examples, validation: Examples, run: Run) -> Artifact:
    """An ensemble keeps its weights, which a few held-out rows would only blur."""
    from mgel_tf.models.preprocessor import Preprocessor

    prepare, labels = Preprocessor(start.config, start.arrays), start.labels
    parts = (
        prepare.training_rows(train.with_labels(labels)),
        prepare.rows(validation.with_labels(labels)),
    )
    members = {name: _adapted(m, *parts, run.within(name)) for name, m in start.members.items()}
    arrays = start.arrays if members else loading.build(start)._adapt(parts, run)
    rows = {"train": train, "validation": validation}
    data = {n: {"rows": len(part), "sha256": part.sha256()} for n, part in rows.items() if part}
    return dataclasses.replace(
        start,
        arrays={**arrays, **prepare.arrays},
        members=members,
        data={**data, "init": start.data},
        seen=np.union1d(start.seen, train.fingerprints),
    )


def _facts(artifact: Artifact) -> list[Any]:
    return [values_of(artifact.config), artifact.data, *map(_facts, artifact.members.values())]
