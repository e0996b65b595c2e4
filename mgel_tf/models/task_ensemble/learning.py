"""The thesis's chapter 4: an encoder tuned on each task, then all tuned under one linear layer."""

import functools
import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split
from mgel_tf.evaluation.scales import log_odds
from mgel_tf.models.bert import learning as bert
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.bert.encoders import Encoder, starting_arrays
from mgel_tf.models.bert.learning import tuned
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.task_ensemble.config import TaskEnsembleConfig
from mgel_tf.models.task_ensemble.stacking import stacked_head
from mgel_tf.models.task_ensemble.tasks import read_tasks
from mgel_tf.networks.weights import OUTPUT_LAYER
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.checkpoints import Arrays
from mgel_tf.training.run import Run, data_facts, run_id

log = logging.getLogger(__name__)


def fit(untrained: Artifact, split: Split, run: Run) -> Artifact:
    config = untrained.config
    assert isinstance(config, TaskEnsembleConfig)
    tasks = read_tasks(config, split, run.test, run.data_dir)
    texts = [text for rows, _ in tasks.values() for text in rows.texts]
    start = functools.cache(lambda: Encoder(starting_arrays(config.encoder, texts)))
    single = BertConfig("bert", config.seed, config.split_seed, config.windows)
    single = replace(single, encoder=config.encoder, training=config.training)
    facts = {n: data_facts(single, train=t, validation=v) for n, (t, v) in tasks.items()}
    # A new vocabulary is learned from every task's text.
    shared = values_of(single), {} if config.encoder.start else facts
    stages = {n: run.shared(f"tasks/{n}-{run_id(shared, facts[n])}") for n in tasks}
    configs = dict.fromkeys(tasks, single)
    if config.classes:  # the related tasks keep their sigmoids
        configs[config.main] = replace(single, classes=True, positive=config.positive)
        own = values_of(configs[config.main]), facts
        stages[config.main] = run.shared(f"tasks/{config.main}-{run_id(*own)}")
    members = [_member(n, configs[n], start, tasks[n], stages[n]) for n in tasks]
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


def _member(
    name: str, config: BertConfig, start: Callable[[], Encoder], split: Split, run: Run
) -> Artifact:
    """It stays in the work folder, so that a run with other joint settings or tasks reuses it."""

    def learn() -> Arrays:
        log.info("Tuning an encoder on the task %s", name)
        return tuned(config, start(), split, run)

    arrays = checkpoints.kept(run.folder, learn)
    checkpoints.remove(run.checkpoints)
    return Artifact(config, split.train.labels, (), {}, split.train.fingerprints, arrays)


def _side_by_side(members: list[Artifact], validation: Examples) -> Encoder:
    arrays = {
        name.replace("/encoder_0/", f"/encoder_{number}/"): array
        for number, member in enumerate(members)
        for name, array in member.arrays.items()
    }
    scores = np.hstack([Classifier(member).predict(validation.texts) for member in members])
    heads = [[member.arrays[name] for name in OUTPUT_LAYER] for member in members]
    targets = validation.hard().targets
    if members[0].config.classes:  # a regression for each class would spoil the main head's softmax
        targets = np.full_like(targets, np.nan)
    head = stacked_head(heads, log_odds(scores), targets)
    return Encoder(arrays | dict(zip(OUTPUT_LAYER, head, strict=True)))
