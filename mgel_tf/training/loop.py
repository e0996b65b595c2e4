"""The training loop. It knows nothing of labels: a task brings the batches and the loss."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.progress import progress
from mgel_tf.schemas import TrainingSettings
from mgel_tf.training.checkpoints import State
from mgel_tf.training.run import Run
from mgel_tf.training.steps import Loss, Stepper

log = logging.getLogger(__name__)

STEPS_PER_CALL = 10
CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Task:
    """What to learn.

    Attributes:
        batches: an endless, seeded stream of batches of a given size, less a given number of them.
        validate: measures the network. The figure named "cost" chooses the best epoch. With no
            figures, the last epoch is the best.
    """

    network: keras.Model
    loss: Loss
    batches: Callable[[int, int], tf.data.Dataset]
    steps_per_epoch: int
    validate: Callable[[], dict[str, float]]


class Loop:
    """Make it, and the task's network, in a strategy's scope."""

    def __init__(self, task: Task, settings: TrainingSettings, seed: int, run: Run) -> None:
        self._task, self._settings, self._run = task, settings, run
        self._strategy = tf.distribute.get_strategy()
        self._last_step = settings.epochs * task.steps_per_epoch
        self._stepper = Stepper(task.network, task.loss, settings, self._last_step, seed)

    def run(self) -> list[np.ndarray]:
        """Trains from the last checkpoint, if there is one, and returns the best weights."""
        state = State(self._task.network, self._stepper.variables, self._run.checkpoints)
        state.resume()
        batches = self._batches(int(state.step))
        while state.step < self._last_step and state.stale_epochs < self._settings.patience:
            figures = {"training_loss": self._epoch(state, batches), **self._task.validate()}
            state.offer(figures.pop("cost", -int(state.step)))
            self._report(int(state.step), figures)
            state.save()
        return state.best_weights()

    def _batches(self, step: int) -> Any:
        replicas, size = self._strategy.num_replicas_in_sync, self._settings.batch_size
        if size % replicas:
            raise InputError(f"'training.batch_size' must be a multiple of the {replicas} replicas")
        return iter(
            self._strategy.distribute_datasets_from_function(
                lambda _: self._task.batches(size // replicas, step * replicas)
            )
        )

    def _epoch(self, state: State, batches: Any) -> float:
        """Runs to the epoch's end, and returns the mean loss of those steps."""
        first, length = int(state.step), self._task.steps_per_epoch
        end, total, saved = (first // length + 1) * length, 0.0, time.monotonic()
        with progress(f"Epoch {end // length}", total=end - first, unit="steps") as bar:
            for step in range(first, end, STEPS_PER_CALL):
                if time.monotonic() - saved >= CHECKPOINT_SECONDS:
                    state.save()
                    saved = time.monotonic()
                count = min(STEPS_PER_CALL, end - step)
                total += self._stepper(batches, step, count)
                if not math.isfinite(total):
                    raise InputError("the loss is not finite; lower 'training.learning_rate'")
                state.step.assign_add(count)
                bar.update(count)
        return total / (end - first)

    def _report(self, step: int, figures: Mapping[str, float]) -> None:
        shown = ", ".join(f"{name.replace('_', ' ')} {v:.4f}" for name, v in figures.items())
        log.info("Epoch %d: %s", step // self._task.steps_per_epoch, shown)
        if self._run.tensorboard:
            writer = tf.summary.create_file_writer(self._run.tensorboard)
            with writer.as_default(step):
                for name, value in figures.items():
                    tf.summary.scalar(name, value)
            writer.close()
