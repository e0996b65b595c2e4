"""Optimizer steps over `strategy.run`. Keras's `fit` fails on several workers and on TPU VMs."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from mgel_tf.config.sections import OptimizerSettings

Loss = Callable[[Any], tf.Tensor]  # one replica's batch to its mean loss
_CLIP_NORM = 1.0
_FIRST_SCALE, _GREATEST_SCALE, _SCALE_GROWTH = 2.0**15, 2.0**24, 2 ** (1 / 2000)


def make_schedule(settings: OptimizerSettings, total_steps: int) -> Callable[[tf.Tensor], Any]:
    """The learning rate at each step: a linear warm-up, and a cosine decay."""
    warm_up = max(1, int(settings.warm_up * total_steps))
    return keras.optimizers.schedules.CosineDecay(
        0.0,
        max(1, total_steps - warm_up),
        warmup_target=settings.learning_rate,
        warmup_steps=warm_up,
    )


def make_optimizer(
    network: keras.Model, settings: OptimizerSettings, rate: tf.Variable
) -> keras.optimizers.Optimizer:
    """Given the schedule itself, AdamW would work it out again for each weight that it decays."""
    optimizer = keras.optimizers.AdamW(lambda: rate.read_value(), settings.weight_decay)
    optimizer.exclude_from_weight_decay(var_names=["gamma", "beta"])  # of layer normalization
    optimizer.build(network.trainable_variables)
    return optimizer


class TrainStep:
    """Call it with an iterator, the first step and a count. It returns those steps' summed loss.

    In float16 the loss is scaled up, so that small gradients survive. A replica whose gradients
    overflow gives zeros, and the scale is halved. Keras's `LossScaleOptimizer` would let one
    replica's overflow reach the others' weights.
    """

    def __init__(
        self, network: keras.Model, loss: Loss, settings: OptimizerSettings, steps: int, seed: int
    ) -> None:
        self._strategy = tf.distribute.get_strategy()
        self._network, self._loss, self._seed = network, loss, seed
        self._schedule = make_schedule(settings, steps)
        self._rate = tf.Variable(0.0, trainable=False)
        self._optimizer = make_optimizer(network, settings, self._rate)
        self._scaled = settings.precision == "mixed_float16"
        self._scale = tf.Variable(_FIRST_SCALE if self._scaled else 1.0, trainable=False)
        self._accumulation = settings.accumulation
        summed = network.trainable_variables if settings.accumulation > 1 else []
        self._sums = [_own_zeros(variable) for variable in summed]
        # Not the update, since XLA cannot sum across CPU replicas.
        compiled = tf.function(self._gradients, jit_compile=True, autograph=False)
        self._differentiate = compiled if settings.xla else self._gradients
        self._steps = tf.function(self._several, autograph=False)

    @property
    def variables(self) -> list[tf.Variable]:
        return [self._scale, *(variable.value for variable in self._optimizer.variables)]

    @property
    def learning_rate(self) -> float:
        """That of the last step."""
        return float(self._rate.numpy())

    def __call__(self, batches: Any, first: int, count: int) -> float:
        return float(self._steps(batches, tf.constant(first), tf.constant(first + count)))

    def _several(self, batches: Any, first: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
        count = self._accumulation

        def gather(number: tf.Tensor) -> tf.Tensor:
            return self._mean(self._strategy.run(self._accumulate, (next(batches), number)))

        def step(number: tf.Tensor) -> tf.Tensor:
            self._rate.assign(self._schedule(number))
            earlier = _summed(gather, number * count, (number + 1) * count - 1) if count > 1 else 0
            arguments = next(batches), (number + 1) * count - 1
            loss, overflows = map(self._mean, self._strategy.run(self._update, arguments))
            if self._scaled:
                factor = tf.where(overflows > 0, 0.5, _SCALE_GROWTH)
                self._scale.assign(tf.minimum(self._scale * factor, _GREATEST_SCALE))
            return (earlier + loss) / count

        return _summed(step, first, end)

    def _mean(self, values: Any) -> tf.Tensor:
        return self._strategy.reduce("MEAN", values, axis=None)

    def _accumulate(self, batch: Any, number: tf.Tensor) -> tf.Tensor:
        loss, gradients = self._differentiate(batch, self._draw(number))
        for total, gradient in zip(self._sums, gradients, strict=True):
            total.assign_add(gradient)
        return loss

    def _update(self, batch: Any, number: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        loss, gradients = self._differentiate(batch, self._draw(number))
        for place, total in enumerate(self._sums):
            gradients[place] = gradients[place] + total
            total.assign(tf.zeros_like(total))
        scale = self._scale * self._accumulation
        norm = tf.linalg.global_norm(gradients) / scale
        finite = tf.math.is_finite(norm)
        if self._scaled:
            gradients = [tf.where(finite, gradient, 0.0) for gradient in gradients]
        # Each replica clips its own gradients, and the optimizer sums them.
        scale *= self._strategy.num_replicas_in_sync
        scale *= tf.where(finite, tf.maximum(norm / _CLIP_NORM, 1), 1)
        self._optimizer.apply([g / scale for g in gradients], self._network.trainable_variables)
        return loss, tf.cast(~finite, tf.float32)

    def _draw(self, number: tf.Tensor) -> tf.Tensor:
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        return number * self._strategy.num_replicas_in_sync + tf.cast(replica, tf.int32)

    def _gradients(self, batch: Any, draw: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            with keras.StatelessScope(self._dropout_seeds(draw)):
                loss = self._loss(batch)
            scaled = loss * self._scale
        weights = self._network.trainable_variables
        return loss, [
            tf.zeros(weight.shape) if gradient is None else tf.convert_to_tensor(gradient)
            for weight, gradient in zip(weights, tape.gradient(scaled, weights), strict=True)
        ]

    def _dropout_seeds(self, draw: tf.Tensor) -> list[tuple[keras.Variable, tf.Tensor]]:
        """Seeds follow the step and the replica, so replicas differ and a resumed run does not."""
        weights = set(map(id, self._network.weights))
        states = [state for state in self._network.variables if id(state) not in weights]
        seeds = tf.random.stateless_uniform(
            [len(states), 2], tf.stack([self._seed, draw]), 0, 1 << 30, tf.int32
        )
        return [(state, tf.cast(seeds[n], state.dtype)) for n, state in enumerate(states)]


def _summed(work: Callable[[tf.Tensor], tf.Tensor], first: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
    """Runs `work` on each number of a range, in order, inside the graph."""
    return tf.while_loop(
        lambda number, _: number < end,
        lambda number, total: (number + 1, total + work(number)),
        (first, 0.0),
        parallel_iterations=1,
    )[1]


def _own_zeros(variable: keras.Variable) -> tf.Variable:
    """Each replica has its own. AdamW's `gradient_accumulation_steps` fails under a strategy."""
    apart = {
        "synchronization": tf.VariableSynchronization.ON_READ,
        "aggregation": tf.VariableAggregation.SUM,
    }
    return tf.Variable(lambda: tf.zeros(variable.shape), trainable=False, **apart)
