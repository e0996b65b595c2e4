"""Optimizer steps over `strategy.run`. Keras's `fit` fails on several workers and on TPU VMs."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from mgel_tf.schemas import TrainingSettings

Loss = Callable[[Any], tf.Tensor]  # one replica's batch to its mean loss
_CLIP_NORM = 1.0
_FIRST_SCALE, _GREATEST_SCALE, _SCALE_GROWTH = 2.0**15, 2.0**24, 2 ** (1 / 2000)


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
    optimizer = keras.optimizers.AdamW(rate, settings.weight_decay)
    optimizer.build(network.trainable_variables)
    return optimizer


class Stepper:
    """Call it with an iterator, the first step and a count. It returns those steps' summed loss.

    In float16 the loss is scaled up, so that small gradients survive. A replica whose gradients
    overflow gives zeros, and the scale is halved. Keras's `LossScaleOptimizer` would let one
    replica's overflow reach the others' weights.
    """

    def __init__(
        self, network: keras.Model, loss: Loss, settings: TrainingSettings, steps: int, seed: int
    ) -> None:
        self._strategy = tf.distribute.get_strategy()
        self._network, self._loss, self._seed = network, loss, seed
        self._optimizer = make_optimizer(network, settings, steps)
        self._scaled = settings.precision == "mixed_float16"
        self._scale = tf.Variable(_FIRST_SCALE if self._scaled else 1.0, trainable=False)
        # Not the update, since XLA cannot sum across CPU replicas.
        compiled = tf.function(self._gradients, jit_compile=True, autograph=False)
        self._differentiate = compiled if settings.xla else self._gradients
        self._steps = tf.function(self._several, autograph=False)

    @property
    def variables(self) -> list[tf.Variable]:
        return [self._scale, *(variable.value for variable in self._optimizer.variables)]

    def __call__(self, batches: Any, first: int, count: int) -> float:
        return float(self._steps(batches, tf.constant(first), tf.constant(first + count)))

    def _several(self, batches: Any, first: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
        def one(step: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            results = self._strategy.run(self._step, (next(batches), step))
            loss, overflows = (self._strategy.reduce("MEAN", each, axis=None) for each in results)
            if self._scaled:
                factor = tf.where(overflows > 0, 0.5, _SCALE_GROWTH)
                self._scale.assign(tf.minimum(self._scale * factor, _GREATEST_SCALE))
            return step + 1, total + loss

        return tf.while_loop(lambda step, _: step < end, one, (first, 0.0), parallel_iterations=1)[
            1
        ]

    def _step(self, batch: Any, step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        replicas = self._strategy.num_replicas_in_sync
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        loss, gradients = self._differentiate(batch, step * replicas + tf.cast(replica, tf.int32))
        norm = tf.linalg.global_norm(gradients) / self._scale
        finite = tf.math.is_finite(norm)
        if self._scaled:
            gradients = [tf.where(finite, gradient, 0.0) for gradient in gradients]
        # Each replica clips its own gradients, and the optimizer sums them.
        divisor = self._scale * replicas * tf.where(finite, tf.maximum(norm / _CLIP_NORM, 1), 1)
        self._optimizer.apply([g / divisor for g in gradients], self._network.trainable_variables)
        return loss, tf.cast(~finite, tf.float32)

    def _gradients(self, batch: Any, draw: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            with keras.StatelessScope(self._dropout_seeds(draw)):
                loss = self._loss(batch)
            scaled = loss * self._scale
        gradients = tape.gradient(scaled, self._network.trainable_variables)
        return loss, [tf.convert_to_tensor(gradient) for gradient in gradients]

    def _dropout_seeds(self, draw: tf.Tensor) -> list[tuple[keras.Variable, tf.Tensor]]:
        """Seeds follow the step and the replica, so replicas differ and a resumed run does not."""
        weights = set(map(id, self._network.weights))
        states = [state for state in self._network.variables if id(state) not in weights]
        seeds = tf.random.stateless_uniform(
            [len(states), 2], tf.stack([self._seed, draw]), 0, 1 << 30, tf.int32
        )
        return [(state, tf.cast(seeds[n], state.dtype)) for n, state in enumerate(states)]
