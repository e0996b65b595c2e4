"""The thesis's chapter 4: an encoder tuned on each task, then all tuned under one linear layer."""

import logging
from dataclasses import replace

import numpy as np

from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split
from mgel_tf.evaluation.scales import log_odds
from mgel_tf.models.bert import learning as bert
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.bert.encoders import Encoder
from mgel_tf.models.bert.learning import tuned
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.task_ensemble.config import TaskEnsembleConfig
from mgel_tf.models.task_ensemble.stacking import stacked_head
from mgel_tf.models.task_ensemble.starts import Starts
from mgel_tf.models.task_ensemble.tasks import read_tasks
from mgel_tf.networks.weights import OUTPUT_LAYER
from mgel_tf.saving.artifact import PRETRAINING_TEXTS, Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.checkpoints import Arrays
from mgel_tf.training.run import Run, data_facts, run_id

log = logging.getLogger(__name__)


def fit(untrained: Artifact, split: Split, run: Run) -> Artifact:
    config = untrained.config
    assert isinstance(config, TaskEnsembleConfig)
    tasks = read_tasks(config, split, run.test, run.data_dir)
    texts = [text for rows, _ in tasks.values() for text in rows.texts]
    configs = {name: config.single(name) for name in tasks}
    starts = Starts({name: own.encoder for name, own in configs.items()}, texts)
    facts = {n: data_facts(configs[n], train=t, validation=v) for n, (t, v) in tasks.items()}
    # A new vocabulary is learned from every task's text.
    ids = {
        name: run_id((values_of(own), {} if own.encoder.start else facts), facts[name])
        for name, own in configs.items()
    }
    if config.classes:  # the related tasks keep their sigmoids
        configs[config.main] = replace(configs[config.main], classes=True, positive=config.positive)
        ids[config.main] = run_id(values_of(configs[config.main]), facts)
    members = [
        _member(name, configs[name], starts, rows, run.shared(f"tasks/{name}-{ids[name]}"))
        for name, rows in tasks.items()
    ]
    log.info("Tuning the whole (%s) on the task %s", ", ".join(tasks), config.main)
    arrays = tuned(
        replace(config, training=config.joint),
        _side_by_side(members, split.validation),
        tasks[config.main],
        joint := run.within(run_id(facts)),
        keep_head=True,
    )
    checkpoints.remove(joint.checkpoints)
    seen = np.unique(np.concatenate([rows.fingerprints for rows, _ in tasks.values()]))
    return replace(untrained, arrays=arrays, data={**untrained.data, "tasks": facts}, seen=seen)


def fine_tune(start: Artifact, split: Split, run: Run) -> Artifact:
    assert isinstance(start.config, TaskEnsembleConfig)
    joint = replace(start, config=replace(start.config, training=start.config.joint))
    return replace(start, arrays=bert.fine_tune(joint, split, run).arrays)


output_layer = bert.output_layer


def _member(name: str, config: BertConfig, starts: Starts, split: Split, run: Run) -> Artifact:
    """It stays in the work folder, so that a run with other joint settings or tasks reuses it."""

    def learn() -> Arrays:
        log.info("Tuning an encoder on the task %s", name)
        return tuned(config, starts.of(name), split, run)

    arrays = checkpoints.kept(run.folder, learn)
    checkpoints.remove(run.checkpoints)
    return Artifact(config, split.train.labels, (), {}, split.train.fingerprints, arrays)


def _side_by_side(members: list[Artifact], validation: Examples) -> Encoder:
    arrays = {
        name.replace("/encoder_0/", f"/encoder_{number}/"): array
        for number, member in enumerate(members)
        for name, array in member.arrays.items()
    }
    if known := [
        own.arrays[PRETRAINING_TEXTS] for own in members if PRETRAINING_TEXTS in own.arrays
    ]:
        arrays[PRETRAINING_TEXTS] = np.unique(np.concatenate(known))
    scores = np.hstack([Classifier(member).predict(validation.texts) for member in members])
    heads = [[member.arrays[name] for name in OUTPUT_LAYER] for member in members]
    targets = validation.hard().targets
    if members[0].config.classes:  # a regression for each class would spoil the main head's softmax
        targets = np.full_like(targets, np.nan)
    head = stacked_head(heads, log_odds(scores), targets)
    return Encoder(arrays | dict(zip(OUTPUT_LAYER, head, strict=True)))
