"""The training loop. It knows nothing of labels: a task brings the batches and the loss."""

import contextlib
import hashlib
import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.config.sections import OptimizerSettings
from mgel_tf.errors import InputError
from mgel_tf.progress import progress
from mgel_tf.training.checkpoints import State
from mgel_tf.training.input_pipeline import InputShard
from mgel_tf.training.run import Run
from mgel_tf.training.strategy import announce, is_chief
from mgel_tf.training.train_step import Loss, TrainStep

log = logging.getLogger(__name__)

STEPS_PER_CALL = 10
CHECKPOINT_SECONDS = 60
_FLUSH_SECONDS = 5


@dataclass(frozen=True)
class Task:
    """What to learn.

    Attributes:
        batches: an endless, seeded stream of batches.
        validate: measures the network after each round. The figure named "cost" chooses the best
            round, and `patience` rounds that are no better end the run. With no cost, the last
            round is the best.
        in_epochs: whether a round is an epoch, or just a number of steps.
    """

    network: keras.Model
    loss: Loss
    batches: Callable[[InputShard], tf.data.Dataset]
    validate: Callable[[], dict[str, float]]
    steps: int
    steps_per_round: int
    patience: int = 1
    in_epochs: bool = True


class _Summaries:
    """Scalars for TensorBoard, which only the chief of several workers writes."""

    def __init__(self, folder: str | None) -> None:
        self._writer = None
        if folder and is_chief():  # the long queue spares an object store a write at every step
            self._writer = tf.summary.create_file_writer(folder, 10_000, 1000 * _FLUSH_SECONDS)

    def write(self, step: int, figures: Mapping[str, float], flush: bool = False) -> None:
        if self._writer:
            with self._writer.as_default(step):
                for name, value in figures.items():
                    tf.summary.scalar(name, value)
            if flush:
                self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()


class Loop:
    """Make it, and the task's network, in a strategy's scope."""

    def __init__(self, task: Task, settings: OptimizerSettings, seed: int, run: Run) -> None:
        self._task, self._settings, self._run = task, settings, run
        self._strategy = tf.distribute.get_strategy()
        self._train_step = TrainStep(task.network, task.loss, settings, task.steps, seed)

    def run(self) -> list[np.ndarray]:
        """Trains from the last checkpoint, if there is one, and returns the best weights."""
        task = self._task
        announce(self._strategy, self._run.strategy)
        state = State(task.network, self._train_step.variables, self._run.checkpoints)
        state.resume()
        self._require_one_step(int(state.step))
        batches = self._batches(int(state.step))
        with contextlib.closing(_Summaries(self._run.tensorboard)) as summaries:
            while state.step < task.steps and state.stale_rounds < task.patience:
                loss = self._round(state, batches, summaries)
                figures = {"training_loss": loss, **task.validate()}
                state.offer(figures.pop("cost", -int(state.step)))
                self._report(int(state.step), figures)
                summaries.write(int(state.step), figures, flush=True)
                state.save()
        if state.stale_rounds:
            best = int(state.step) - int(state.stale_rounds) * task.steps_per_round
            log.info("Keeping the best weights, those of %s", self._title(best).lower())
        weights = state.best_weights()
        if isinstance(self._strategy, tf.distribute.MultiWorkerMirroredStrategy):
            digest = hashlib.sha256(b"".join(weight.tobytes() for weight in weights))
            log.info("This worker's weights have the hash %s", digest.hexdigest()[:16])
        return weights

    def _require_one_step(self, step: int) -> None:
        if isinstance(self._strategy, tf.distribute.MultiWorkerMirroredStrategy):
            own = self._strategy.run(lambda: tf.constant([step]))
            if len(set(self._strategy.gather(own, axis=0).numpy())) > 1:
                raise InputError("the workers see different checkpoints; share their --work_dir")

    def _batches(self, step: int) -> Any:
        replicas, size = self._strategy.num_replicas_in_sync, self._settings.batch_size
        if size % replicas:
            raise InputError(f"the 'batch_size' must be a multiple of the {replicas} replicas")

        @tf.autograph.experimental.do_not_convert  # else tf.data spends seconds on AutoGraph
        def stream(context: tf.distribute.InputContext) -> tf.data.Dataset:
            shards = context.num_input_pipelines
            used = step * self._settings.accumulation * replicas // shards
            return self._task.batches(
                InputShard(size // replicas, used, context.input_pipeline_id, shards)
            )

        return iter(self._strategy.distribute_datasets_from_function(stream))

    def _round(self, state: State, batches: Any, summaries: _Summaries) -> float:
        """Runs to the round's end, and returns the mean loss of those steps."""
        first, length = int(state.step), self._task.steps_per_round
        end = min((first // length + 1) * length, self._task.steps)
        total, saved = 0.0, time.monotonic()
        with progress(self._title(end), total=end - first, unit="steps") as bar:
            for step in range(first, end, STEPS_PER_CALL):
                if time.monotonic() - saved >= CHECKPOINT_SECONDS:
                    state.save()
                    saved = time.monotonic()
                count, began = min(STEPS_PER_CALL, end - step), time.perf_counter()
                loss = self._train_step(batches, step, count)
                summaries.write(step + count, self._pace(loss, count, time.perf_counter() - began))
                total += loss
                if not math.isfinite(total):
                    raise InputError("the loss is not finite; lower the 'learning_rate'")
                state.step.assign_add(count)
                bar.update(count)
        return total / (end - first)

    def _pace(self, loss: float, steps: int, seconds: float) -> dict[str, float]:
        examples = steps * self._settings.batch_size * self._settings.accumulation
        return {
            "loss": loss / steps,
            "learning_rate": self._train_step.learning_rate,
            "examples_per_second": examples / seconds,
        }

    def _title(self, step: int) -> str:
        task = self._task
        return f"Epoch {step // task.steps_per_round}" if task.in_epochs else f"Step {step}"

    def _report(self, step: int, figures: Mapping[str, float]) -> None:
        shown = ", ".join(f"{name.replace('_', ' ')} {v:.4f}" for name, v in figures.items())
        log.info("%s: %s", self._title(step), shown)
