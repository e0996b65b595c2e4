"""Each task's rows, less every text on which the main task is measured."""

import logging
import os
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source, read_examples
from mgel_tf.data.splits import Split, hold_out
from mgel_tf.errors import naming, quoted
from mgel_tf.models.task_ensemble.config import TaskEnsembleConfig, TaskSettings
from mgel_tf.text import coarse_fingerprint

log = logging.getLogger(__name__)


def read_tasks(
    config: TaskEnsembleConfig, main: Split, test: Collection[int], data_dir: str | None
) -> dict[str, Split]:
    """The main task comes first. `test` has fingerprints beside those of its own test source.

    OLID and AbusEval label the same tweets. An encoder that had learned one corpus's label for a
    tweet would give away the other's.
    """
    options, tasks = ReadOptions(data_dir=data_dir, split_seed=config.split_seed), {}
    for name in (config.main, *config.related):
        task = config.tasks[name]
        own = replace(options, text_column=task.text_column or None)
        with naming(f"task {quoted(name)}"):
            if name == config.main:
                tested = np.array([*test, *_fingerprints(task.test, own)], np.uint64)
            tasks[name] = main if name == config.main else _read(task, own)
    validating = tasks.values() if config.share_encoders else [main]
    with naming("config key 'keep_out'"):
        kept_out = [n for own in config.keep_out for n in _fingerprints(own, options)]
    more = np.array(kept_out, np.uint64)
    reserved = np.concatenate([tested, more, *(rows.coarse_fingerprints for _, rows in validating)])
    for name, (train, validation) in tasks.items():
        with naming(f"task {quoted(name)}"):
            if config.share_encoders:
                tasks[name] = Split(
                    _without(name, train, reserved), _without(name, validation, tested)
                )
            elif name == config.main:
                tasks[name] = Split(_without(name, train, reserved), validation)
            else:
                tasks[name] = _related(name, tasks[name], reserved, config.split_seed)
            tasks[name][0].require_both_classes()
    return tasks


def _read(task: TaskSettings, options: ReadOptions) -> Split:
    options = replace(options, label_columns=task.label_columns, positive=task.positive)
    train = read_examples(os.path.expanduser(task.train), options)
    if not task.validation:
        return hold_out(train, options.split_seed)
    validation = read_examples(os.path.expanduser(task.validation), options, train.labels)
    return Split(train, validation.with_labels(train.labels))


def _related(name: str, parts: Split, reserved: np.ndarray, seed: int) -> Split:
    """A task that loses most of its validation rows holds out others."""
    train, validation = (_without(name, rows, reserved) for rows in parts)
    return (
        hold_out(train, seed) if 2 * len(validation) < len(parts[1]) else Split(train, validation)
    )


def _fingerprints(source: str, options: ReadOptions) -> list[int]:
    if not source:
        return []
    table = open_source(os.path.expanduser(source), options)
    return [coarse_fingerprint(table.text(row)) for row in table.rows]


def _without(name: str, rows: Examples, reserved: np.ndarray) -> Examples:
    shared = np.isin(rows.coarse_fingerprints, reserved)
    if shared.any():
        count = f"{shared.sum():,} of {len(rows):,} rows"
        log.info("Task %s: leaving out %s that are validation, test or keep_out texts", name, count)
    return rows.take(~shared)
