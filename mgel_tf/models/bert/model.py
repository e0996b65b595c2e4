"""A fine-tuned BERT: stock, or enhanced and pretrained."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.windows import in_chunks
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.bert.encoders import Encoder
from mgel_tf.models.scorer import Scorer
from mgel_tf.networks import EnhancedBert
from mgel_tf.networks.heads import LabelHead
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.fitting import in_order, seeded


class Bert(Scorer):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        assert isinstance(artifact.config, BertConfig)
        self._encoder = Encoder(artifact.arrays)
        with seeded(0):
            encoders = self._encoder.networks(artifact.config.encoders)
            self._network = headed(encoders, artifact.config, len(self.labels))
        set_head(self._network, artifact.arrays)

    def score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(logits_of(self._encoder, self._network, windows))

    def resources(self) -> list[Any]:
        return [*self._encoder.inputs.tables, *(weight.value for weight in self._network.weights)]


def headed(encoders: list[EnhancedBert], config: BertConfig, labels: int) -> LabelHead:
    return LabelHead(encoders, labels, config.encoder.pooling, config.encoder.detectors)


def set_head(network: LabelHead, arrays: Mapping[str, np.ndarray]) -> None:
    for variable, weight in zip(network.own_weights, in_order("head", arrays), strict=True):
        variable.assign(weight)


def logits_of(encoder: Encoder, network: LabelHead, windows: tf.Tensor) -> tf.Tensor:
    def score(chunk: tf.Tensor) -> tf.Tensor:
        return network(encoder.inputs(chunk, encoder.max_length))

    return in_chunks(windows, score, network.head.units)
