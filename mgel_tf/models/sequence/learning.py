"""How the CNN and the BiLSTM learn."""

import dataclasses
import functools
from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from mgel_tf.data.splits import Split
from mgel_tf.featurizers.tokens import Tokenizer
from mgel_tf.models.sequence.inputs import EMBEDDINGS, learn_input
from mgel_tf.models.sequence.model import (
    EMBEDDING_TABLE,
    Config,
    logits_of,
    network_of,
    tokenizer_of,
)
from mgel_tf.networks.weights import OUTPUT_LAYER, restore
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.run import Run
from mgel_tf.training.supervised import TextNetwork, fit_network


def fit(untrained: Artifact, split: Split, run: Run) -> Artifact:
    config = untrained.config
    assert isinstance(config, Config)
    start = checkpoints.kept(
        run.checkpoints, lambda: learn_input(config.input, split.train.texts, config.seed)
    )
    embeddings = start.pop(EMBEDDINGS)
    tuned = _tuned(config, tokenizer_of(config, start), {EMBEDDING_TABLE: embeddings}, split, run)
    return dataclasses.replace(untrained, arrays=start | tuned)


def fine_tune(start: Artifact, split: Split, run: Run) -> Artifact:
    config, arrays = start.config, start.arrays
    assert isinstance(config, Config)
    tuned = _tuned(config, tokenizer_of(config, arrays), arrays, split, run)
    return dataclasses.replace(start, arrays={**arrays, **tuned})


def output_layer(artifact: Artifact) -> tuple[str, str]:
    return OUTPUT_LAYER


def _tuned(
    config: Config,
    tokenizer: Tokenizer,
    start: Mapping[str, np.ndarray],
    split: Split,
    run: Run,
) -> dict[str, np.ndarray]:
    """`start` has the first weights: the embeddings alone, or all of them."""

    def make() -> TextNetwork:
        network = network_of(
            config, start[EMBEDDING_TABLE].shape, len(split.train.labels), config.training.precision
        )
        restore(network.layers if OUTPUT_LAYER[0] in start else [network.embedding], start)
        encode = functools.partial(_training_ids, tokenizer, config.input.max_length)
        return TextNetwork(network, encode, functools.partial(logits_of, tokenizer, network))

    return fit_network(make, config, config.training, split, run)


def _training_ids(tokenizer: Tokenizer, most: int, static: bool, texts: tf.Tensor) -> tf.Tensor:
    return tokenizer.token_ids(texts, most) if static else tokenizer.token_ids(texts, most=most)
