"""All that a killed run needs to go on. Paths go through `tf.io.gfile`."""

import io
import logging
import math
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.saving.migrations import with_named_weights
from mgel_tf.training.strategy import is_chief

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


class State:
    """The step, the weights, the optimizer, and the best weights so far."""

    def __init__(
        self, network: keras.Model, others: Sequence[tf.Variable], folder: str | None
    ) -> None:
        self._network = network
        self.step = tf.Variable(0, dtype=tf.int64)
        self.stale_rounds = tf.Variable(0, dtype=tf.int64)
        self._least_cost = tf.Variable(math.inf, dtype=tf.float64)
        # Frozen weights, often most of an encoder, are left out. The others keep their places.
        learning = {n: weight for n, weight in enumerate(network.weights) if weight.trainable}
        self._best = {n: tf.Variable(weight.numpy()) for n, weight in learning.items()}
        live = {str(n): weight.value for n, weight in learning.items()}
        live |= {str(n): other for n, other in enumerate(others, len(network.weights))}
        counters = self.step, self.stale_rounds, self._least_cost
        own = {str(n): counter for n, counter in enumerate(counters)}
        own |= {str(len(counters) + n): best for n, best in self._best.items()}
        self._checkpoint = tf.train.Checkpoint(live=live, own=own)
        self._manager = folder and tf.train.CheckpointManager(self._checkpoint, folder, 1)

    def resume(self) -> None:
        if not (path := self._manager and self._manager.latest_checkpoint):
            return
        try:
            self._checkpoint.restore(path).expect_partial().assert_existing_objects_matched()
        except (tf.errors.OpError, AssertionError, ValueError, IndexError) as error:
            raise InputError(f"the checkpoint {path} is damaged; remove its folder") from error
        log.info("Resuming from step %d", int(self.step))

    def save(self) -> None:
        if self._manager and is_chief():
            self._manager.save(int(self.step))

    def offer(self, cost: float) -> None:
        """Keeps the present weights if they cost less than any before."""
        if cost < float(self._least_cost):
            self._least_cost.assign(cost)
            self.stale_rounds.assign(0)
            for place, best in self._best.items():
                best.assign(self._network.weights[place].numpy())
        else:
            self.stale_rounds.assign_add(1)

    def best_weights(self) -> list[np.ndarray]:
        return [self._best.get(n, weight).numpy() for n, weight in enumerate(self._network.weights)]


def remove(folder: str | None) -> None:
    if folder and is_chief() and tf.io.gfile.exists(folder):
        tf.io.gfile.rmtree(folder)


def kept(folder: str | None, make: Callable[[], Arrays]) -> Arrays:
    """Makes arrays once for a run, so that resumed weights meet the vocabulary that they had."""
    if folder is None:
        return make()
    path, mark = f"{folder}/start.npz", f"{folder}/start.done"  # a rename may not be atomic
    try:
        tf.io.gfile.makedirs(folder)
    except tf.errors.OpError as error:
        raise InputError(f"cannot write {folder} ({error.message}); see --work_dir") from error
    if tf.io.gfile.exists(mark):
        with tf.io.gfile.GFile(path, "rb") as stream:
            return with_named_weights(dict(np.load(io.BytesIO(stream.read()))))
    arrays, archive = make(), io.BytesIO()
    if not is_chief():
        return arrays
    np.savez(archive, allow_pickle=False, **arrays)
    tf.io.write_file(path, archive.getvalue())
    tf.io.write_file(mark, "")
    return arrays
