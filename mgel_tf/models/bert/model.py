"""A fine-tuned BERT: plain, or enhanced."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.featurizers.bert.inputs import token_windows
from mgel_tf.featurizers.windows import in_chunks
from mgel_tf.models.bert.cache import open_cache
from mgel_tf.models.bert.config import BertConfig, EncoderSettings
from mgel_tf.models.bert.encoders import Encoder
from mgel_tf.models.scorer import Scorer
from mgel_tf.networks import weights
from mgel_tf.networks.heads import LabelHead
from mgel_tf.saving.artifact import Artifact

_LONG_WINDOWS = 8  # at a time; at 512 tokens, BERT-base's attention takes 13 MB for each


class Bert(Scorer):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        assert isinstance(artifact.config, BertConfig)
        self._encoder, settings = Encoder(artifact.arrays), artifact.config.encoder
        with weights.seeded(0):
            self._network = network_of(self._encoder, artifact.config, len(self.labels))
        restore_head(self._network, artifact.arrays)
        self._logits: Callable[[tf.Tensor], tf.Tensor] = functools.partial(
            logits_of, self._encoder, settings, self._network
        )
        if cache := open_cache():
            freeze(self._network, settings)
            labels = len(self.labels)
            self._logits = cache.holding_logits(self._logits, artifact.arrays, settings, labels)

    def score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        return self.probabilities(self._logits(windows))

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
    settings = config.encoder
    return LabelHead(encoders, labels, settings.pooling, settings.detectors, settings.softmax)


def freeze(network: LabelHead, settings: EncoderSettings, cached: bool = True) -> None:
    """Freezes all but the `tuned_layers`, whose inputs may then come from an open cache."""
    for encoder in network.encoders if settings.tuned_layers else ():
        encoder.freeze_below(settings.tuned_layers)
        if cached and encoder.frozen_layers and (cache := open_cache()):
            cache.hold_frozen_states(encoder)


def restore_head(network: LabelHead, arrays: Mapping[str, np.ndarray]) -> None:
    weights.restore([network.detect, network.head], arrays)


def logits_of(
    encoder: Encoder, settings: EncoderSettings, network: LabelHead, windows: tf.Tensor
) -> tf.Tensor:
    inputs, length, labels = encoder.inputs, encoder.max_length, network.head.units
    if not settings.token_windows:
        return in_chunks(windows, lambda chunk: network(inputs(chunk, length)), labels)
    ids, rows = token_windows(inputs.ragged_ids(windows), length - 2)

    def score(numbers: tf.Tensor) -> tf.Tensor:
        return network(inputs.packed(tf.gather(ids, numbers), length))

    logits = in_chunks(tf.range(ids.nrows()), score, labels, ids.row_lengths(), _LONG_WINDOWS)
    return tf.math.segment_max(logits, rows)
