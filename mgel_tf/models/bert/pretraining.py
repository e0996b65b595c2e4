"""Pretrains an encoder on raw text."""

import hashlib
import logging
from collections.abc import Iterable, Sequence

import numpy as np
import tensorflow as tf

from mgel_tf.config.settings import values_of
from mgel_tf.data.splits import hold_out_texts
from mgel_tf.data.streams import RawText, unreadable
from mgel_tf.errors import InputError
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.bert.encoders import Encoder, starting_arrays
from mgel_tf.networks.heads import MaskedTokenHead
from mgel_tf.networks.weights import by_name, restore, seeded
from mgel_tf.saving import encoder_folder
from mgel_tf.saving.artifact import PRETRAINING_TEXTS
from mgel_tf.text import fingerprint
from mgel_tf.training import checkpoints
from mgel_tf.training.checkpoints import Arrays
from mgel_tf.training.loop import Loop
from mgel_tf.training.masked_lm import MaskedBatches, masked_lm_task
from mgel_tf.training.run import Run, data_facts, run_id
from mgel_tf.training.strategy import is_chief, make_strategy

log = logging.getLogger(__name__)

_MOST_HELD_OUT = 1000
_MOST_KNOWN = 1_000_000  # streamed texts, whose fingerprints add 8 MB to every model


def pretrain_and_save(
    config: BertConfig, corpus: RawText, validation: RawText | None, run: Run, folder: str
) -> None:
    """Goes on from a checkpoint of the same config and data, and removes it once it has saved."""
    sample = corpus.sample(config.pretraining.sample, config.seed)
    held_out = hold_out_texts(sample, _MOST_HELD_OUT)
    if validation:
        held_out = validation.sample(_MOST_HELD_OUT, config.seed)
    data = {**corpus.facts(), "sample": _sha256(sample), "validation": _sha256(held_out)}
    settings = {k: v for k, v in values_of(config).items() if k != "training"}
    facts = {"config": settings, "data": data | data_facts(config)}
    run = run.within(run_id(facts))
    given = _fingerprints(corpus, sample, config)
    arrays = _pretrain(config, corpus, sample, held_out, run)
    if is_chief():
        arrays[PRETRAINING_TEXTS] = np.union1d(given, arrays.get(PRETRAINING_TEXTS, given[:0]))
        encoder_folder.write(folder, arrays, facts)
        checkpoints.remove(run.checkpoints)
        log.info("Saved to %s", folder)


def pretrain_on(config: BertConfig, texts: Sequence[bytes], run: Run) -> Arrays:
    corpus = RawText(texts=texts)
    sample = corpus.sample(config.pretraining.sample, config.seed)
    return _pretrain(config, corpus, sample, hold_out_texts(sample, _MOST_HELD_OUT), run)


def _pretrain(
    config: BertConfig,
    corpus: RawText,
    sample: Sequence[bytes],
    held_out: Sequence[bytes],
    run: Run,
) -> Arrays:
    if not set(sample) - set(held_out):
        raise InputError("every text is a validation text, so none is left to learn from")
    settings, strategy = config.pretraining, make_strategy(run.strategy, run.tpu)
    encoder = Encoder(
        checkpoints.kept(run.checkpoints, lambda: starting_arrays(config.encoder, sample))
    )
    length = min(config.encoder.max_length, encoder.max_length)
    batches = MaskedBatches(config, encoder.inputs, length, run.compiles(settings))
    with strategy.scope(), seeded(config.seed):
        network = MaskedTokenHead(encoder.network(settings.dropout, settings.precision))
        if "weights/masked_dense/kernel" in encoder.arrays:
            restore([network.dense, network.norm, network.bias], encoder.arrays)
    task = masked_lm_task(network, batches, corpus, held_out)
    with strategy.scope():
        loop = Loop(task, settings, config.seed, run)
    log.info(
        "Pretraining %s weights for %s steps", f"{network.count_params():,}", f"{task.steps:,}"
    )
    try:
        return encoder.with_weights(by_name(network, loop.run()))
    except (tf.errors.DataLossError, tf.errors.InvalidArgumentError) as error:
        if corpus.shards and "Iterator" in error.message:
            raise unreadable(error) from error
        raise


def _fingerprints(corpus: RawText, sample: Sequence[bytes], config: BertConfig) -> np.ndarray:
    """By these, `evaluate` knows the texts. Shards may be endless, so only so many are read."""
    texts: Iterable[bytes] = corpus.texts or sample
    if corpus.shards and len(sample) == config.pretraining.sample:
        batches = corpus.stream(config.seed, repeat=False).take(_MOST_KNOWN).batch(1024)
        texts = (text for batch in batches.as_numpy_iterator() for text in batch)
    try:
        found = np.fromiter(map(fingerprint, texts), np.uint64)
    except tf.errors.OpError as error:
        raise unreadable(error) from error
    if corpus.shards and len(found) == _MOST_KNOWN:
        log.warning("`evaluate` will know only %s of these texts", f"{_MOST_KNOWN:,}")
    return found


def _sha256(texts: Sequence[bytes]) -> str:
    return hashlib.sha256(b"\n".join(texts)).hexdigest()
