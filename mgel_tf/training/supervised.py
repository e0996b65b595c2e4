"""The task of learning labels: its loss, its batches and its validation."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.config.sections import Config, TrainingSettings
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.featurizers.base import traced
from mgel_tf.featurizers.class_windows import classes_over_windows
from mgel_tf.featurizers.windows import max_over_windows
from mgel_tf.networks.weights import by_name
from mgel_tf.text import batched
from mgel_tf.training.input_pipeline import labelled_batches, masses_of
from mgel_tf.training.loop import Loop, Task
from mgel_tf.training.run import Run
from mgel_tf.training.strategy import make_strategy

_LEAST_STEPS = 50  # in an epoch, so that a small corpus gets enough of them
_LEAST_CHANCE = 1e-30

Criterion = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]  # logits and masses to a loss


class TextNetwork(NamedTuple):
    """A network, and the two ways in which texts reach it."""

    network: keras.Model
    encode: Callable[[bool, tf.Tensor], Any]  # in training: whether shapes are static, and texts
    logits: Callable[[tf.Tensor], tf.Tensor]  # in scoring: strings [windows] to [windows, labels]


def fit_network(
    make: Callable[[], TextNetwork],
    config: Config,
    settings: TrainingSettings,
    split: Split,
    run: Run,
) -> dict[str, np.ndarray]:
    """Returns the weights of the best epoch, or without validation rows those of the last."""
    strategy = make_strategy(run.strategy, run.tpu)
    with strategy.scope():
        made = make()
    task = _task(made, config, settings, split, static=run.compiles(settings))
    with strategy.scope():
        loop = Loop(task, settings, config.seed, run)
    return by_name(made.network, loop.run())


def _task(
    made: TextNetwork, config: Config, settings: TrainingSettings, split: Split, static: bool
) -> Task:
    train, validation = split
    criterion = _criterion(masses_of(train), settings.class_weight, config.classes)
    one_pass = -(-len(train) // (settings.batch_size * settings.accumulation))
    epoch = settings.steps_per_epoch or max(_LEAST_STEPS, one_pass)
    encode, dropout = functools.partial(made.encode, static), settings.word_dropout
    validate: Callable[[], dict[str, float]] = dict
    if not np.isnan(validation.targets).all():
        score = traced(lambda texts: _text_logits(texts, config, train.labels, made))
        validate = functools.partial(_figures, score, validation, criterion, settings.monitor)
    return Task(
        made.network,
        loss=lambda batch: criterion(made.network(batch[0], training=True), batch[1]),
        batches=lambda shard: labelled_batches(train, encode, shard, config.seed, dropout),
        validate=validate,
        steps=settings.epochs * epoch,
        steps_per_round=epoch,
        patience=settings.patience,
    )


def _text_logits(
    texts: tf.Tensor, config: Config, labels: tuple[str, ...], made: TextNetwork
) -> tf.Tensor:
    """Over a text's windows, as in scoring."""
    if not config.classes:
        return max_over_windows(texts, config.windows, made.logits)
    chances = classes_over_windows(texts, config, labels, lambda w: tf.nn.softmax(made.logits(w)))
    return tf.math.log(tf.maximum(chances, _LEAST_CHANCE))


def _criterion(train: np.ndarray, scheme: str, classes: bool) -> Criterion:
    """`train` has the masses of the training rows."""
    if classes:  # they are balanced as one label's two sides are
        shares = class_weights(train[:, None, :, 1], scheme)
        return lambda logits, masses: softmax_cross_entropy(logits, masses[..., 1] * shares)
    weights = class_weights(train, scheme)
    return lambda logits, masses: cross_entropy(logits, masses * weights)


def class_weights(masses: np.ndarray, scheme: str) -> np.ndarray:
    """The weights of the negative and the positive class, float32 [labels, 2]."""
    totals = masses.sum(axis=0)
    balanced = totals.mean(axis=1, keepdims=True) / totals.clip(1)
    return balanced if scheme == "balanced" else np.ones_like(totals)


def cross_entropy(logits: tf.Tensor, masses: tf.Tensor) -> tf.Tensor:
    """The mean over rows and labels. `masses` is [rows, labels, 2]: negative, and positive."""
    losses = masses[..., 0] * tf.nn.softplus(logits) + masses[..., 1] * tf.nn.softplus(-logits)
    return tf.reduce_mean(losses)


def softmax_cross_entropy(logits: tf.Tensor, masses: tf.Tensor) -> tf.Tensor:
    """The mean over rows. Both are [rows, classes]."""
    return -tf.reduce_mean(tf.reduce_sum(masses * tf.nn.log_softmax(logits), axis=1))


def _figures(
    score: Callable[[tf.Tensor], tf.Tensor], rows: Examples, criterion: Criterion, monitor: str
) -> dict[str, float]:
    logits = np.concatenate([score(tf.constant(batch)) for batch in batched(rows.texts, len)])
    loss = float(criterion(logits, masses_of(rows)))
    areas = [
        Ranking(truth[truth >= 0], column[truth >= 0]).metrics(0)["roc_auc"]
        for truth, column in zip(rows.hard().targets.T, logits.T, strict=True)
        if (truth == 0).any() and (truth == 1).any()
    ]
    if not areas:
        return {"validation_loss": loss, "cost": loss}
    area = float(np.mean(areas))
    cost = loss if monitor == "loss" else 1e-6 * loss - area  # the loss settles a tie
    return {"validation_loss": loss, "validation_roc_auc": area, "cost": cost}
