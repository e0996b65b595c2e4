"""A fine-tuned BERT: stock, or enhanced and pretrained."""

import dataclasses
import functools
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import hold_out
from mgel_tf.featurizers.windows import in_chunks
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.bert.encoders import Encoder, is_pretrained, starting_arrays
from mgel_tf.models.bert.pretraining import pretrain_on
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.task_ensemble.config import TaskEnsembleConfig
from mgel_tf.networks import EnhancedBert
from mgel_tf.networks.heads import LabelHead
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.checkpoints import Arrays
from mgel_tf.training.fitting import Trainee, fine_tune, in_order, seeded
from mgel_tf.training.run import Run
from mgel_tf.training.strategy import make_strategy

log = logging.getLogger(__name__)


class Bert(Classifier):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        assert isinstance(artifact.config, BertConfig)
        self._encoder = Encoder(artifact.arrays)
        with seeded(0):
            encoders = self._encoder.networks(artifact.config.encoders)
            self._network = _headed(encoders, artifact.config, len(self.labels))
        _set_head(self._network, artifact.arrays)

    @classmethod
    def _fit(
        cls, config: BertConfig, train: Examples, validation: Examples | None, run: Run
    ) -> Arrays:
        make_strategy(run.strategy, run.tpu)  # an absent device is found before the work
        parts = hold_out(train, config.split_seed) if validation is None else (train, validation)
        pretraining = run.within("pretraining")
        encoder = Encoder(
            checkpoints.kept(run.checkpoints, lambda: _start(config, parts[0], pretraining))
        )
        checkpoints.remove(pretraining.checkpoints)
        return tuned(config, encoder, parts, run)

    def _adapt(self, parts: tuple[Examples, Examples], run: Run) -> Arrays:
        config = self.artifact.config
        assert isinstance(config, BertConfig)
        if isinstance(config, TaskEnsembleConfig):
            config = dataclasses.replace(config, training=config.joint)
        return tuned(config, self._encoder, parts, run, keep_head=True)

    def _score_windows(self, windows: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(_logits(self._encoder, self._network, windows))

    def resources(self) -> list[Any]:
        return [*self._encoder.inputs.tables, *(weight.value for weight in self._network.weights)]


def tuned(
    config: BertConfig,
    encoder: Encoder,
    parts: tuple[Examples, Examples],
    run: Run,
    keep_head: bool = False,
) -> Arrays:
    """The encoder's arrays after fine-tuning, with its head's."""
    length = min(config.encoder.max_length, encoder.max_length)
    if config.encoder.granularity != "subword" and config.windows.size > encoder.max_length:
        log.warning(
            "The encoder sees %d tokens of a window, so it may miss a long text's abuse;"
            " lower 'windows.size'",
            encoder.max_length,
        )

    def make() -> Trainee:
        with seeded(config.seed):
            inner = encoder.networks(
                config.encoders, config.encoder.dropout, config.training.precision
            )
            network = _headed(inner, config, len(parts[0].labels))
        for own in inner if config.encoder.tuned_layers else ():
            own._tune_only(config.encoder.tuned_layers)
        if keep_head:
            _set_head(network, encoder.arrays)
        return Trainee(
            network,
            lambda static, texts: encoder.inputs(texts, length, static),
            functools.partial(_logits, encoder, network),
        )

    head_weights = 4 if config.encoder.detectors else 2
    return encoder.trained(fine_tune(make, config, parts, run), head_weights)


def _headed(encoders: list[EnhancedBert], config: BertConfig, labels: int) -> LabelHead:
    return LabelHead(encoders, labels, config.encoder.pooling, config.encoder.detectors)


def _set_head(network: LabelHead, arrays: Mapping[str, np.ndarray]) -> None:
    for variable, weight in zip(network.own_weights, in_order("head", arrays), strict=True):
        variable.assign(weight)


def _start(config: BertConfig, train: Examples, run: Run) -> Arrays:
    """Enhanced BERT is pretrained on the training text, unless `pretrain` has done better."""
    if config.kind == "bert" or not config.pretraining.steps or is_pretrained(config.encoder):
        return starting_arrays(config.encoder, train.texts)
    return pretrain_on(config, train.texts, run)


def _logits(encoder: Encoder, network: LabelHead, windows: tf.Tensor) -> tf.Tensor:
    def score(chunk: tf.Tensor) -> tf.Tensor:
        return network(encoder.inputs(chunk, encoder.max_length))

    return in_chunks(windows, score, network.head.units)
