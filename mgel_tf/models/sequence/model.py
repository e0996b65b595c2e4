"""The CNN and the BiLSTM, over any of the four granularities."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.tokens import Tokenizer
from mgel_tf.featurizers.windows import in_chunks
from mgel_tf.models import preprocessor
from mgel_tf.models.scorer import Scorer
from mgel_tf.models.sequence.config import BilstmConfig, CnnConfig
from mgel_tf.models.sequence.inputs import make_tokenizer
from mgel_tf.networks import CNN, BiLSTM
from mgel_tf.networks.base import TokenNetwork
from mgel_tf.networks.weights import PREFIX, restore, seeded
from mgel_tf.saving.artifact import Artifact

Config = CnnConfig | BilstmConfig
EMBEDDING_TABLE = "weights/embedding/embeddings"
_ROUNDING = 16  # a CPU compiles its convolution anew for each number of steps


class Neural(Scorer):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        config, arrays = artifact.config, artifact.arrays
        assert isinstance(config, Config)
        self._tokenizer = tokenizer_of(config, arrays)
        self._network = network_of(config, arrays[EMBEDDING_TABLE].shape, len(self.labels), None)
        restore(self._network.layers, arrays)

    def score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        return self.probabilities(logits_of(self._tokenizer, self._network, windows))

    def resources(self) -> list[Any]:
        return [*self._tokenizer.tables(), *(weight.value for weight in self._network.weights)]


def tokenizer_of(config: Config, arrays: Mapping[str, np.ndarray]) -> Tokenizer:
    tokenizer = make_tokenizer(config.input)
    others = PREFIX, preprocessor.PREFIX
    tokenizer.set_state({k: v for k, v in arrays.items() if not k.startswith(others)})
    return tokenizer


def network_of(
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


def logits_of(tokenizer: Tokenizer, network: TokenNetwork, windows: tf.Tensor) -> tf.Tensor:
    def score(chunk: tf.Tensor) -> tf.Tensor:
        ids = tokenizer.token_ids(chunk)
        more = -tf.shape(ids)[1] % _ROUNDING if isinstance(network, CNN) else 0
        return network(tf.pad(ids, [[0, 0], [0, more]] + [[0, 0]] * (ids.shape.rank - 2)))

    return in_chunks(windows, score, network.head.units)
