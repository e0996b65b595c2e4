"""`train --init`: a saved model goes on learning from new rows."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split, hold_out
from mgel_tf.evaluation.flagging import reached
from mgel_tf.models import registry
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import IN_MEMORY, Run, row_facts, run_id
from mgel_tf.workflows import calibration
from mgel_tf.workflows.teaching import Teacher
from mgel_tf.workflows.training import Output, Trained, begin, save

log = logging.getLogger(__name__)


def fine_tune(
    start: Artifact,
    rows: Examples,
    validation: Examples | None = None,
    run: Run = IN_MEMORY,
    output: Output | None = None,
    teacher: Teacher | None = None,
    new_thresholds: bool = False,
) -> Trained:
    """Learns every row, and keeps the thresholds and the scale that clients rely on.

    Only `new_thresholds` needs held-out rows, and without `validation` takes a tenth.
    """
    if (
        np.isnan(rows.targets).all() and not teacher
    ):  # a model that has its labels may learn from one class
        rows.require_both_classes()
    if validation is not None:
        split = Split(rows, validation)
    else:
        split = hold_out(rows, start.config.split_seed) if new_thresholds else Split.whole(rows)
    begin(run)
    measured = split.validation.with_labels(start.labels)
    if teacher:
        split = teacher.taught(Split(split.train.with_labels(start.labels), measured))
    log.info("Fine-tuning %s on %s rows", start.config.kind, f"{len(split.train):,}")
    run = run.within(run_id(_facts(start), *(part.sha256() for part in split)))
    data = row_facts(train=split.train, validation=split.validation)
    artifact = _fine_tuned(start, split, run, data, split.train.fingerprints)
    scores = calibration.scores_of(artifact, measured)
    if new_thresholds and measured:
        artifact = calibration.with_thresholds(artifact, measured, scores)
    save(artifact, run, output)
    return Trained(artifact, measured, scores)


def rows_right(artifact: Artifact, rows: Examples) -> int:
    """How many rows it flags as their every known label says."""
    flags = reached(calibration.scores_of(artifact, rows), artifact.thresholds)
    targets = rows.with_labels(artifact.labels).hard().targets
    return int(((flags == targets) | np.isnan(targets)).all(axis=1).sum())


def _fine_tuned(
    start: Artifact, split: Split, run: Run, data: dict[str, Any], seen: np.ndarray
) -> Artifact:
    preprocessor = Preprocessor(start.config, start.arrays)
    prepared = preprocessor.split(Split(*(part.with_labels(start.labels) for part in split)))
    members = {
        name: _fine_tuned(member, prepared, run.within(name), data, seen)
        for name, member in start.members.items()
    }
    learned = registry.learning(start.config).fine_tune(start, prepared, run)
    return replace(
        learned,
        arrays=preprocessor.stored_in(learned.arrays),
        members=members,
        data={**data, "init": start.data},
        seen=np.union1d(start.seen, seen),
    )


def _facts(artifact: Artifact) -> list[Any]:
    return [values_of(artifact.config), artifact.data, *map(_facts, artifact.members.values())]
