"""The task of learning labels: its loss, its batches and its validation."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.config.sections import TrainingSettings
from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.training.batches import labelled_batches
from mgel_tf.training.loop import Task

_LEAST_STEPS = 50  # in an epoch, so that a small corpus gets enough of them


def supervised_task(
    network: keras.Model,
    encode: Callable[[tf.Tensor], Any],
    logits_of: Callable[[Sequence[bytes]], np.ndarray],
    parts: tuple[Examples, Examples],
    settings: TrainingSettings,
    seed: int,
) -> Task:
    """`encode` makes the network's training input, and `logits_of` scores as the model will."""
    train, validation = parts
    weights = class_weights(train.targets, settings.class_weight)
    one_pass = -(-len(train) // (settings.batch_size * settings.accumulation))
    epoch = settings.steps_per_epoch or max(_LEAST_STEPS, one_pass)

    def validate() -> dict[str, float]:
        if np.isnan(validation.targets).all():
            return {}
        return _figures(logits_of(validation.texts), validation.targets, weights, settings.monitor)

    return Task(
        network,
        loss=lambda batch: cross_entropy(network(batch[0], training=True), batch[1], weights),
        batches=lambda feed: labelled_batches(train, encode, feed, seed, settings.word_dropout),
        validate=validate,
        steps=settings.epochs * epoch,
        steps_per_round=epoch,
        patience=settings.patience,
    )


def class_weights(targets: np.ndarray, scheme: str) -> np.ndarray:
    """The weights of negative and of positive rows, float32 [2, labels]."""
    counts = np.array([(targets == side).sum(axis=0) for side in (0, 1)], np.float32)
    return counts.mean(axis=0) / counts.clip(1) if scheme == "balanced" else np.ones_like(counts)


def cross_entropy(logits: tf.Tensor, targets: tf.Tensor, weights: np.ndarray) -> tf.Tensor:
    """The mean over rows and labels. An unknown target, NaN, adds nothing."""
    negative, positive = (tf.cast(tf.equal(targets, side), tf.float32) for side in (0.0, 1.0))
    losses = negative * weights[0] * tf.nn.softplus(logits)
    return tf.reduce_mean(losses + positive * weights[1] * tf.nn.softplus(-logits))


def _figures(
    logits: np.ndarray, targets: np.ndarray, weights: np.ndarray, monitor: str
) -> dict[str, float]:
    loss = float(cross_entropy(logits, targets, weights))
    areas = [
        Ranking(truth[truth >= 0], column[truth >= 0]).metrics(0)["roc_auc"]
        for truth, column in zip(targets.T, logits.T, strict=True)
        if (truth == 0).any() and (truth == 1).any()
    ]
    if not areas:
        return {"validation_loss": loss, "cost": loss}
    area = float(np.mean(areas))
    cost = loss if monitor == "loss" else 1e-6 * loss - area  # the loss settles a tie
    return {"validation_loss": loss, "validation_roc_auc": area, "cost": cost}
