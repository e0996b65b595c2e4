"""The one path from rows to a new model: split, preprocess, members, fit, calibrate."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mgel_tf.config.sections import Config
from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split, hold_out
from mgel_tf.errors import InputError, listed
from mgel_tf.evaluation.flagging import NEVER
from mgel_tf.models import loading, registry
from mgel_tf.models.classifier import claim_tensorflow
from mgel_tf.models.mgel.config import MgelConfig, SavedMember
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.moderation import languages
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.run import IN_MEMORY, Run, data_facts, run_id
from mgel_tf.training.strategy import make_strategy
from mgel_tf.workflows import calibration, cascade, classes
from mgel_tf.workflows.teaching import Teacher

log = logging.getLogger(__name__)
DEFAULT_THRESHOLD = 0.5


class Output(NamedTuple):
    folder: Path
    overwrite: bool = False


class Trained(NamedTuple):
    artifact: Artifact
    validation: Examples
    scores: np.ndarray  # of the validation rows, [rows, labels]


def train(
    config: Config,
    rows: Examples,
    validation: Examples | None = None,
    run: Run = IN_MEMORY,
    output: Output | None = None,
    teacher: Teacher | None = None,
    first_stage: Artifact | None = None,
) -> Trained:
    """Without `validation`, a tenth of the rows is held out.

    With a folder in `run`, it goes on from a checkpoint of the same config and data. A
    `first_stage` is a network of the same shape and labels, whose weights it starts from.
    """
    config, rows = classes.settled(config, rows, teacher.artifact if teacher else None)
    begin(run)
    split, measured = _split(config, rows, validation, teacher)
    log.info("Training %s on %s rows", config.kind, f"{len(split.train):,}")
    start = untrained(config, split)
    if first_stage:
        data = {**start.data, "init": first_stage.data}
        seen = np.union1d(start.seen, first_stage.seen)
        start = replace(start, arrays=first_stage.arrays, data=data, seen=seen)
    run = run.within(run_id(values_of(config), start.data))
    artifact, scores = calibration.finished(fit(start, split, run), measured)
    save(artifact, run, output)
    return Trained(artifact, measured, scores)


def train_on_all(config: Config, rows: Examples, teacher: Teacher | None = None) -> Artifact:
    """For a caller who wants no held-out figures.

    A kind that needs no validation rows learns every row. A second fit, on nine tenths of them,
    stands in for it on the last tenth.
    """
    if registry.KINDS[config.kind].validates:
        return train(config, rows, teacher=teacher).artifact
    config, rows = classes.settled(config, rows, teacher.artifact if teacher else None)

    def fitted(split: Split) -> Artifact:
        split = teacher.taught(split) if teacher else split
        return fit(untrained(config, split), split, IN_MEMORY)

    begin(IN_MEMORY)
    artifact, split = fitted(Split.whole(rows)), hold_out(rows, config.split_seed)
    if not calibration.can_learn_from(config, split.validation):
        return artifact
    return calibration.finished(artifact, split.validation, fitted(split))[0]


def _split(
    config: Config, rows: Examples, validation: Examples | None, teacher: Teacher | None
) -> tuple[Split, Examples]:
    """The rows to fit with, and those to calibrate and measure on: people's, if there are any."""
    split = hold_out(rows, config.split_seed) if validation is None else Split(rows, validation)
    measured = split.validation.with_labels(rows.labels)
    split = Split(split.train, measured)
    if teacher:
        # A tenth of a few labelled rows is too little to choose an epoch or ensemble weights by.
        wanted = registry.KINDS[config.kind].validates or not rows
        split = teacher.taught(split, wanted and validation is None, config.split_seed)
    return split, measured if rows or measured else split.validation


def untrained(config: Config, split: Split) -> Artifact:
    """A model's artifact, less what it has yet to learn."""
    rows = split.train
    rows.require_both_classes()
    languages.require_known(config.languages)
    data = data_facts(config, train=rows, validation=split.validation)
    flagging = config.positive if config.classes else rows.labels
    thresholds = tuple(DEFAULT_THRESHOLD if own in flagging else NEVER for own in rows.labels)
    return Artifact(config, rows.labels, thresholds, data, np.unique(rows.fingerprints), {})


def fit(start: Artifact, split: Split, run: Run) -> Artifact:
    """Learns a preprocessor, members and weights from raw rows, going on from any that it has."""
    config = start.config
    recipes = config.members if isinstance(config, MgelConfig) else {}
    saved = {n: _saved_member(m, split) for n, m in recipes.items() if isinstance(m, SavedMember)}
    for name, member in saved.items():
        if config.classes:
            classes.require_same_classes(member, split.train, f"the member {name}")
        elif member.config.classes:
            raise InputError(f"the member {name} has classes; give the ensemble --classes too")
    preprocessor = Preprocessor.learned(config, split.train)
    prepared, members = preprocessor.split(split), {}
    for name in recipes:
        member = saved.get(name) or _trained_member(name, start, prepared, run)
        if config.calibrate or (member.config.calibrate and name not in saved):
            member = calibration.calibrated(member, prepared.validation)
        members[name] = member
    seen = np.unique(np.concatenate([own.seen for own in (start, *saved.values())]))
    learning = registry.learning(config)
    learn = learning.fine_tune if start.arrays else learning.fit
    learned = learn(replace(start, members=members, seen=seen), prepared, run)
    learned = replace(learned, arrays=preprocessor.stored_in(learned.arrays))
    if isinstance(config, MgelConfig) and config.ensemble.max_auc_loss:
        return cascade.tuned(learned, [split.validation], config.ensemble.max_auc_loss)
    return learned


def begin(run: Run) -> None:
    """An absent device is found before the work."""
    claim_tensorflow()
    make_strategy(run.strategy, run.tpu)


def save(artifact: Artifact, run: Run, output: Output | None) -> None:
    """The checkpoints go only once the model is on the disk."""
    if output:
        model_folder.write(artifact, *output)
        for own in (run, *map(run.within, artifact.members)):
            checkpoints.remove(own.checkpoints)


def _saved_member(member: SavedMember, raw: Split) -> Artifact:
    artifact = loading.read(os.path.expanduser(member.model))
    if lacking := [label for label in raw.train.labels if label not in artifact.labels]:
        raise InputError(
            f"the member {member.model} has the labels {listed(artifact.labels)}, and lacks"
            f" {listed(lacking)}; rename the label columns, or choose some with --label_columns"
        )
    # A text that the training rows repeat is known to every member alike.
    held_out = raw.validation.take(~np.isin(raw.validation.fingerprints, raw.train.fingerprints))
    if leaked := artifact.trained_on(held_out.texts).sum():
        raise InputError(
            f"the member {member.model} was trained on {leaked:,} of the validation texts, which"
            " would flatter its weight; give other rows with --validation"
        )
    return artifact


def _trained_member(name: str, ensemble: Artifact, prepared: Split, run: Run) -> Artifact:
    """A member that is finished waits among the ensemble's checkpoints."""
    outer, own = ensemble.config, run.within(name)
    assert isinstance(outer, MgelConfig)
    config = outer.members[name]
    if isinstance(config, MgelConfig):
        raise InputError(f"the member {name} is an ensemble; train it first, and name its folder")
    config = outer.handed_to(config)
    start = replace(untrained(config, prepared), seen=ensemble.seen)

    def learn() -> checkpoints.Arrays:
        log.info("Training the member %s", name)
        artifact = fit(start, prepared, own)
        return {**artifact.arrays, "seen": artifact.seen}

    arrays = checkpoints.kept(run.within("checkpoints").within(name).folder, learn)
    checkpoints.remove(own.checkpoints)
    return replace(start, seen=arrays.pop("seen"), arrays=arrays)
