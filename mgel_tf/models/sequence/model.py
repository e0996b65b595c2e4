"""The CNN and the BiLSTM, over any of the four granularities."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import hold_out
from mgel_tf.featurizers.tokens import Tokenizer
from mgel_tf.featurizers.windows import in_chunks
from mgel_tf.models import preprocessor
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.sequence.config import BilstmConfig, CnnConfig
from mgel_tf.models.sequence.inputs import EMBEDDINGS, learn_input, make_tokenizer
from mgel_tf.networks import CNN, BiLSTM
from mgel_tf.networks.base import TokenNetwork
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.fitting import Trainee, fine_tune, in_order, numbered, seeded
from mgel_tf.training.run import Run
from mgel_tf.training.strategy import make_strategy

Config = CnnConfig | BilstmConfig
_ROUNDING = 16  # a CPU compiles its convolution anew for each number of steps


class Neural(Classifier):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        config, arrays = artifact.config, artifact.arrays
        assert isinstance(config, Config)
        self._tokenizer = _tokenizer(config, arrays)
        self._network = _network(config, arrays["weights_0"].shape, len(self.labels), None)
        self._network.set_weights(in_order("weights", arrays))

    @classmethod
    def _fit(
        cls, config: Config, train: Examples, validation: Examples | None, run: Run
    ) -> dict[str, np.ndarray]:
        make_strategy(run.strategy, run.tpu)  # an absent device is found before the work
        parts = hold_out(train, config.split_seed) if validation is None else (train, validation)
        start = checkpoints.kept(
            run.checkpoints,
            lambda: learn_input(config.input, parts[0].texts, config.seed),
        )
        embeddings = start.pop(EMBEDDINGS)
        return start | _tuned(config, _tokenizer(config, start), [embeddings], parts, run)

    def _adapt(self, parts: tuple[Examples, Examples], run: Run) -> dict[str, np.ndarray]:
        config, arrays = self.artifact.config, self.artifact.arrays
        assert isinstance(config, Config)
        tuned = _tuned(config, self._tokenizer, in_order("weights", arrays), parts, run)
        return {**arrays, **tuned}

    def _score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(_logits(self._tokenizer, self._network, windows))

    def resources(self) -> list[Any]:
        return [*self._tokenizer.tables(), *(weight.value for weight in self._network.weights)]


def _tuned(
    config: Config,
    tokenizer: Tokenizer,
    start: list[np.ndarray],
    parts: tuple[Examples, Examples],
    run: Run,
) -> dict[str, np.ndarray]:
    """`start` has the first weights: the embeddings alone, or all of them."""

    def make() -> Trainee:
        network = _network(config, start[0].shape, len(parts[0].labels), config.training.precision)
        network.set_weights([*start, *network.get_weights()[len(start) :]])
        encode = functools.partial(_training_ids, tokenizer, config.input.max_length)
        return Trainee(network, encode, functools.partial(_logits, tokenizer, network))

    return numbered("weights", fine_tune(make, config, parts, run))


def _tokenizer(config: Config, arrays: Mapping[str, np.ndarray]) -> Tokenizer:
    tokenizer = make_tokenizer(config.input)
    others = "weights_", preprocessor.PREFIX
    tokenizer.set_state({k: v for k, v in arrays.items() if not k.startswith(others)})
    return tokenizer


def _network(
    config: Config, table: tuple[int, ...], labels: int, precision: str | None
) -> TokenNetwork:
    """Without a `precision` it is for scoring: float32, and with no op that needs a GPU."""
    shared: dict[str, Any] = {"dimensions": table[1], "dtype": precision or "float32"}
    with seeded(config.seed):
        if isinstance(config, CnnConfig):
            network: TokenNetwork = CNN(
                table[0], labels, **shared, **dataclasses.asdict(config.cnn)
            )
        else:
            shared["use_cudnn"] = "auto" if precision else False
            network = BiLSTM(table[0], labels, **shared, **dataclasses.asdict(config.bilstm))
        network.build((None, None))
    return network


def _training_ids(tokenizer: Tokenizer, most: int, static: bool, texts: tf.Tensor) -> tf.Tensor:
    return tokenizer.token_ids(texts, most) if static else tokenizer.token_ids(texts, most=most)


def _logits(tokenizer: Tokenizer, network: TokenNetwork, windows: tf.Tensor) -> tf.Tensor:
    def score(chunk: tf.Tensor) -> tf.Tensor:
        ids = tokenizer.token_ids(chunk)
        more = -tf.shape(ids)[1] % _ROUNDING if isinstance(network, CNN) else 0
        return network(tf.pad(ids, [[0, 0], [0, more]] + [[0, 0]] * (ids.shape.rank - 2)))

    return in_chunks(windows, score, network.head.units)
