"""A fine-tuned BERT: plain, or enhanced."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.windows import in_chunks
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.bert.encoders import Encoder
from mgel_tf.models.scorer import Scorer
from mgel_tf.networks import weights
from mgel_tf.networks.heads import LabelHead
from mgel_tf.saving.artifact import Artifact


class Bert(Scorer):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        assert isinstance(artifact.config, BertConfig)
        self._encoder = Encoder(artifact.arrays)
        with weights.seeded(0):
            self._network = network_of(self._encoder, artifact.config, len(self.labels))
        restore_head(self._network, artifact.arrays)

    def score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(logits_of(self._encoder, self._network, windows))

    def resources(self) -> list[Any]:
        return [*self._encoder.inputs.tables, *(weight.value for weight in self._network.weights)]


def network_of(
    encoder: Encoder,
    config: BertConfig,
    labels: int,
    dropout: float = 0.0,
    precision: str = "float32",
) -> LabelHead:
    encoders = [encoder.network(dropout, precision, number) for number in range(config.encoders)]
    return LabelHead(encoders, labels, config.encoder.pooling, config.encoder.detectors)


def restore_head(network: LabelHead, arrays: Mapping[str, np.ndarray]) -> None:
    weights.restore([network.detect, network.head], arrays)


def logits_of(encoder: Encoder, network: LabelHead, windows: tf.Tensor) -> tf.Tensor:
    def score(chunk: tf.Tensor) -> tf.Tensor:
        return network(encoder.inputs(chunk, encoder.max_length))

    return in_chunks(windows, score, network.head.units)
