"""Optimizer steps over `strategy.run`. Keras's `fit` fails on several workers and on TPU VMs."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from mgel_tf.schemas import TrainingSettings

Loss = Callable[[Any], tf.Tensor]  # one replica's batch to its mean loss


def make_optimizer(
    network: keras.Model, settings: TrainingSettings, total_steps: int
) -> keras.optimizers.Optimizer:
    """AdamW, with a linear warm-up and a cosine decay."""
    warm_up = max(1, int(settings.warm_up * total_steps))
    rate = keras.optimizers.schedules.CosineDecay(
        0.0,
        max(1, total_steps - warm_up),
        warmup_target=settings.learning_rate,
        warmup_steps=warm_up,
    )
    optimizer = keras.optimizers.AdamW(rate, settings.weight_decay, global_clipnorm=1.0)
    if settings.precision == "mixed_float16":
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    optimizer.build(network.trainable_variables)
    return optimizer


class Stepper:
    """Call it with an iterator and a number of steps. It returns their summed loss."""

    def __init__(
        self, network: keras.Model, loss: Loss, settings: TrainingSettings, steps: int, seed: int
    ) -> None:
        self._strategy = tf.distribute.get_strategy()
        self._network, self._loss, self._seed = network, loss, seed
        self.optimizer = make_optimizer(network, settings, steps)
        if settings.xla:  # the update is left out, since XLA cannot sum across CPU replicas
            self._gradients = tf.function(self._gradients, jit_compile=True, autograph=False)  # type: ignore[method-assign]

    @tf.function(autograph=False)
    def __call__(self, batches: Any, first: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        def one(step: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            losses = self._strategy.run(self._step, (next(batches), step))
            return step + 1, total + self._strategy.reduce("MEAN", losses, axis=None)

        return tf.while_loop(
            lambda step, _: step < first + count, one, (first, 0.0), parallel_iterations=1
        )[1]

    def _step(self, batch: Any, step: tf.Tensor) -> tf.Tensor:
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        draw = step * self._strategy.num_replicas_in_sync + tf.cast(replica, step.dtype)
        loss, gradients = self._gradients(batch, draw)
        self.optimizer.apply(gradients, self._network.trainable_variables)
        return loss

    def _gradients(self, batch: Any, draw: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            with keras.StatelessScope(self._dropout_seeds(draw)):
                loss = self._loss(batch)
            # The optimizer sums the replicas' gradients.
            share = self.optimizer.scale_loss(loss / self._strategy.num_replicas_in_sync)
        gradients = tape.gradient(share, self._network.trainable_variables)
        return loss, [tf.convert_to_tensor(gradient) for gradient in gradients]

    def _dropout_seeds(self, draw: tf.Tensor) -> list[tuple[keras.Variable, tf.Tensor]]:
        """Seeds follow the step and the replica, so replicas differ and a resumed run does not."""
        weights = set(map(id, self._network.weights))
        states = [state for state in self._network.variables if id(state) not in weights]
        seeds = tf.random.stateless_uniform(
            [len(states), 2], tf.stack([self._seed, draw]), 0, 1 << 30, tf.int32
        )
        return [(state, tf.cast(seeds[n], state.dtype)) for n, state in enumerate(states)]
