"""How a BERT learns labels."""

import dataclasses
import functools
import gc
import logging

from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split
from mgel_tf.errors import InputError
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.bert.encoders import Encoder, is_encoder_folder, starting_arrays
from mgel_tf.models.bert.model import freeze, logits_of, network_of, restore_head
from mgel_tf.models.bert.pretraining import pretrain_on
from mgel_tf.networks.weights import OUTPUT_LAYER, seeded
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.checkpoints import Arrays
from mgel_tf.training.run import Run
from mgel_tf.training.supervised import TextNetwork, fit_network

log = logging.getLogger(__name__)

_LARGE_BYTES = 50_000_000  # below this, a collection costs more than it frees


def fit(untrained: Artifact, split: Split, run: Run) -> Artifact:
    config, pretraining = untrained.config, run.within("pretraining")
    assert isinstance(config, BertConfig)
    start = checkpoints.kept(run.checkpoints, lambda: _start(config, split.train, pretraining))
    checkpoints.remove(pretraining.checkpoints)
    return dataclasses.replace(untrained, arrays=tuned(config, Encoder(start), split, run))


def fine_tune(start: Artifact, split: Split, run: Run) -> Artifact:
    assert isinstance(start.config, BertConfig)
    arrays = tuned(start.config, Encoder(start.arrays), split, run, keep_head=True)
    return dataclasses.replace(start, arrays=arrays)


def output_layer(artifact: Artifact) -> tuple[str, str]:
    if isinstance(artifact.config, BertConfig) and artifact.config.encoder.softmax:
        raise InputError("this model's labels share one softmax, so none can be rescaled or added")
    return OUTPUT_LAYER


def tuned(
    config: BertConfig,
    encoder: Encoder,
    split: Split,
    run: Run,
    keep_head: bool = False,
) -> Arrays:
    """The encoder's arrays after fine-tuning, with its head's."""
    if sum(array.nbytes for array in encoder.arrays.values()) > _LARGE_BYTES:
        gc.collect()  # earlier stages' networks and optimizers are full of cycles, so they linger
    length = min(config.encoder.max_length, encoder.max_length)
    sees_all = config.encoder.granularity == "subword" or config.encoder.token_windows
    if not sees_all and config.windows.size > encoder.max_length:
        log.warning(
            "The encoder sees %d tokens of a window, so it may miss a long text's abuse;"
            " lower 'windows.size'",
            encoder.max_length,
        )

    def make() -> TextNetwork:
        with seeded(config.seed):
            labels, precision = len(split.train.labels), config.training.precision
            network = network_of(encoder, config, labels, config.encoder.dropout, precision)
        varies = config.training.word_dropout  # each row is then new, so a cache is no use
        freeze(network, config.encoder, not (varies or run.compiles(config.training)))
        if keep_head:
            restore_head(network, encoder.arrays)
        return TextNetwork(
            network,
            lambda static, texts: encoder.inputs(texts, length, static),
            functools.partial(logits_of, encoder, config.encoder, network),
        )

    return encoder.with_weights(fit_network(make, config, config.training, split, run))


def _start(config: BertConfig, train: Examples, run: Run) -> Arrays:
    """Enhanced BERT is pretrained on the training text, unless `pretrain` has done better."""
    if config.kind == "bert" or not config.pretraining.steps or is_encoder_folder(config.encoder):
        return starting_arrays(config.encoder, train.texts)
    return pretrain_on(config, train.texts, run)
