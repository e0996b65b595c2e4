"""What the kinds that train a network share."""

import contextlib
import functools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.data.examples import Examples
from mgel_tf.featurizers.base import traced
from mgel_tf.featurizers.windows import Scorer, max_over_windows
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.sequence.config import NeuralConfig
from mgel_tf.text import batched
from mgel_tf.training.loop import Loop
from mgel_tf.training.run import Run
from mgel_tf.training.strategy import make_strategy
from mgel_tf.training.supervised import supervised_task


class Trainee(NamedTuple):
    network: keras.Model
    encode: Callable[[bool, tf.Tensor], Any]  # whether shapes must be static, and the texts
    logits: Scorer


def fine_tune(
    make: Callable[[], Trainee],
    config: NeuralConfig | BertConfig,
    parts: tuple[Examples, Examples],
    run: Run,
) -> list[np.ndarray]:
    """Returns the weights of the best epoch."""
    settings = config.training
    with make_strategy(run.strategy, run.tpu).scope():
        network, encode, logits = make()
    score = traced(lambda texts: max_over_windows(texts, config.windows, logits))

    def logits_of(texts: Sequence[bytes]) -> np.ndarray:
        return np.concatenate([score(tf.constant(batch)) for batch in batched(texts, len)])

    encoding = functools.partial(encode, settings.xla or run.strategy == "tpu")
    task = supervised_task(network, encoding, logits_of, parts, settings, config.seed)
    with make_strategy(run.strategy, run.tpu).scope():
        loop = Loop(task, settings, config.seed, run)
    return loop.run()


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Keras seeds its initializers from `random`. The caller's own state is put back."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


def numbered(prefix: str, weights: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}_{number}": weight for number, weight in enumerate(weights)}


def in_order(prefix: str, arrays: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    count = sum(name.startswith(f"{prefix}_") for name in arrays)
    return [arrays[f"{prefix}_{number}"] for number in range(count)]
