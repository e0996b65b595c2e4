"""The thesis's chapter 4: an encoder tuned on each task, then all tuned under one linear layer."""

import functools
import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import hold_out
from mgel_tf.evaluation.scales import log_odds
from mgel_tf.models import learning
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.bert.encoders import Encoder, starting_arrays
from mgel_tf.models.bert.model import Bert, tuned
from mgel_tf.models.task_ensemble.config import TaskEnsembleConfig
from mgel_tf.models.task_ensemble.stacking import stacked_head
from mgel_tf.models.task_ensemble.tasks import Pair, read_tasks
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.checkpoints import Arrays
from mgel_tf.training.fitting import in_order, numbered
from mgel_tf.training.run import Run, run_id
from mgel_tf.training.strategy import make_strategy

log = logging.getLogger(__name__)


class TaskEnsemble(Bert):
    @classmethod
    def _learn(
        cls, blank: Artifact, train: Examples, validation: Examples | None, run: Run
    ) -> Artifact:
        config = blank.config
        assert isinstance(config, TaskEnsembleConfig)
        make_strategy(run.strategy, run.tpu)
        parts = hold_out(train, config.split_seed) if validation is None else (train, validation)
        tasks = read_tasks(config, parts, run.test, run.data_dir)
        texts = [text for rows, _ in tasks.values() for text in rows.texts]
        start = functools.cache(lambda: Encoder(starting_arrays(config.encoder, texts)))
        single = BertConfig("bert", config.seed, config.split_seed, config.windows)
        single = replace(single, encoder=config.encoder, training=config.training)
        facts = {
            n: learning.data_facts(single, train=t, validation=v) for n, (t, v) in tasks.items()
        }
        # A new vocabulary is learned from every task's text.
        shared = values_of(single), {} if config.encoder.start else facts
        stages = {n: run.shared(f"tasks/{n}-{run_id(shared, facts[n])}") for n in tasks}
        members = [_member(n, single, start, tasks[n], stages[n]) for n in tasks]
        log.info("Tuning the %d encoders together on the task %s", len(tasks), config.main)
        arrays = tuned(
            replace(config, training=config.joint),
            _side_by_side(members, parts[1]),
            tasks[config.main],
            joint := run.within(run_id(facts)),
            keep_head=True,
        )
        checkpoints.remove(joint.checkpoints)
        seen = np.unique(np.concatenate([rows.fingerprints for rows, _ in tasks.values()]))
        return replace(blank, arrays=arrays, data={**blank.data, "tasks": facts}, seen=seen)


def _member(
    name: str, config: BertConfig, start: Callable[[], Encoder], parts: Pair, run: Run
) -> Artifact:
    """It stays in the work folder, so that a run with other joint settings or tasks reuses it."""

    def learn() -> Arrays:
        log.info("Tuning an encoder on the task %s", name)
        return tuned(config, start(), parts, run)

    arrays = checkpoints.kept(run.folder, learn)
    checkpoints.remove(run.checkpoints)
    return replace(learning.blank(config, *parts), arrays=arrays)


def _side_by_side(members: list[Artifact], validation: Examples) -> Encoder:
    weights = [weight for member in members for weight in in_order("weights", member.arrays)]
    scores = np.hstack([Bert(member).predict(validation.texts) for member in members])
    heads = [in_order("head", member.arrays) for member in members]
    head = stacked_head(heads, log_odds(scores), validation.targets)
    return Encoder({**members[0].arrays, **numbered("weights", weights), **numbered("head", head)})
