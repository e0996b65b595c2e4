"""`train --init`: a saved model goes on learning from new rows.

Its weights learn what the rows have in common. Then `correcting` puts right each row still wrong.
"""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from mgel_tf.config.sections import TrainingSettings
from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split, hold_out
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.models import phrase_shifts, registry
from mgel_tf.models.nblr.config import NblrConfig
from mgel_tf.models.nblr.fine_tuning import nudged
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import IN_MEMORY, Run, row_facts, run_id
from mgel_tf.workflows import calibration, correcting, new_labels
from mgel_tf.workflows.teaching import Teacher
from mgel_tf.workflows.training import Output, Trained, begin, save

log = logging.getLogger(__name__)

_LEAST_ROWS, _LEAST_OF_A_CLASS = 100, 10  # in a sample of the posts
_LEAST_AREA, _MOST_JUDGED = 0.3, 500  # a model ranks a collection of its own errors upside down
_LEAST_STEPS, _SMALL_BATCH = 50, 32  # of a network's whole run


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

    A label of the rows that the model lacks is added. Only `new_thresholds` needs held-out rows,
    and without `validation` takes a tenth.
    """
    if np.isnan(rows.targets).all() and not teacher:  # but it may learn from one class
        rows.require_both_classes()
    if validation is not None:
        split = Split(rows, validation)
    else:
        split = hold_out(rows, start.config.split_seed) if new_thresholds else Split.whole(rows)
    if added := [label for label in rows.labels if label not in start.labels]:
        new_labels.require_teachable(start, split.train.with_labels(added))
    begin(run)
    old = Split(*(part.with_labels(start.labels) for part in split))
    old = teacher.taught(old) if teacher else old
    log.info("Fine-tuning %s on %s rows", start.config.kind, f"{len(old.train):,}")
    run = run.within(run_id(_facts(start), *(part.sha256() for part in old)))
    artifact = start
    if not np.isnan(old.train.targets).all():
        artifact = _fine_tuned(start, old, run, bool(teacher) or _is_sample(start, old.train))
    if added:
        artifact = new_labels.with_labels(artifact, split.train.with_labels(added))
    measured = split.validation.with_labels(artifact.labels)
    if new_thresholds and measured:
        scores = calibration.scores_of(artifact, measured)
        artifact = calibration.with_thresholds(artifact, measured, scores)
    data = row_facts(train=split.train if added else old.train, validation=old.validation)
    artifact = _recorded(correcting.corrected(artifact, split.train), data, old.train.fingerprints)
    scores = calibration.scores_of(artifact, measured)
    save(artifact, run, output)
    return Trained(artifact, measured, scores)


def _is_sample(start: Artifact, rows: Examples) -> bool:
    """Whether the rows can stand for the posts. A few corrections, or errors alone, cannot."""
    rows = rows.hard()
    counts = np.array([(rows.targets == side).sum(axis=0) for side in (0, 1)])
    ample = (counts.sum(axis=0) >= _LEAST_ROWS) & (counts.min(axis=0) >= _LEAST_OF_A_CLASS)
    if ample.any():
        some = rows.take(np.random.RandomState(0).permutation(len(rows))[:_MOST_JUDGED])
        pairs = zip(some.targets.T[ample], calibration.scores_of(start, some).T[ample], strict=True)
        areas = [Ranking(t[t >= 0], s[t >= 0]).metrics(0.5)["roc_auc"] for t, s in pairs]
        if not all(area < _LEAST_AREA for area in areas):
            return True
    log.info(
        "These rows are no sample of your posts (that takes %d, with %d of each class, and not"
        " errors alone), so they are learned as corrections, and no network is trained",
        *(_LEAST_ROWS, _LEAST_OF_A_CLASS),
    )
    return False


def _fine_tuned(start: Artifact, split: Split, run: Run, sample: bool) -> Artifact:
    linear = isinstance(start.config, NblrConfig)
    if not (sample or linear or start.members):
        return start
    split = Split(*(part.with_labels(start.labels) for part in split))
    if not (linear or start.members):
        split = Split(_anchored(start, split.train), split.validation)
    preprocessor = Preprocessor(start.config, start.arrays)
    prepared = preprocessor.split(split)
    members = {
        name: _fine_tuned(member, prepared, run.within(name), sample)
        for name, member in start.members.items()
    }
    if linear and not sample:
        learned = nudged(start, prepared.train)
    else:
        paced = _paced(start, len(split.train))
        learned = registry.learning(start.config).fine_tune(paced, prepared, run)
    arrays = preprocessor.stored_in(learned.arrays) | phrase_shifts.stored(start.arrays)
    return replace(start, arrays=arrays, members=members)


def _anchored(network: Artifact, rows: Examples) -> Examples:
    """A label without rows would drift with the shared layers, so it relearns its own scores."""
    if not (unknown := np.isnan(rows.targets).all(axis=0)).any():
        return rows
    own = calibration.scores_of(network, rows)
    return replace(rows, targets=np.where(unknown, own, rows.targets))


def _paced(start: Artifact, rows: int) -> Artifact:
    """A schedule that suited a large corpus would go over a few rows a hundred times."""

    def paced(own: TrainingSettings) -> TrainingSettings:
        if own.steps_per_epoch:  # only this run can have set it
            return own
        size = min(own.batch_size, max(_SMALL_BATCH, rows // _LEAST_STEPS))
        steps = max(-(-rows // (size * own.accumulation)), -(-_LEAST_STEPS // own.epochs))
        return replace(own, batch_size=size, steps_per_epoch=steps)

    sections = vars(start.config).items()
    new: dict[str, Any] = {
        k: paced(own) for k, own in sections if isinstance(own, TrainingSettings)
    }
    return replace(start, config=replace(start.config, **new))


def _recorded(artifact: Artifact, data: dict[str, Any], seen: np.ndarray) -> Artifact:
    return replace(
        artifact,
        members={name: _recorded(own, data, seen) for name, own in artifact.members.items()},
        data={**data, "init": artifact.data},
        seen=np.union1d(artifact.seen, seen),
    )


def _facts(artifact: Artifact) -> list[Any]:
    return [values_of(artifact.config), artifact.data, *map(_facts, artifact.members.values())]
