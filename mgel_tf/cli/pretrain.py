"""Pretrains an encoder on raw text. `train` takes the result as --set=encoder.start=DIR.

usage: mgel-tf pretrain --config=NAME|FILE --train=FILE --output=DIR

A run that was killed goes on from its checkpoint when the same command is run again.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import options
from mgel_tf.errors import InputError
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.registry import load_config
from mgel_tf.training.run import STRATEGIES, Run


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("config", "enhanced_bert_subword", "a BERT config's name or file", values)
    shards = "a pattern of .txt or .tfrecord shards, which stream; or "
    flags.DEFINE_multi_string("train", [], f"{shards}{options.SOURCE}; may be repeated", values)
    flags.DEFINE_multi_string("validation", [], "the same; else a few of --train's texts", values)
    flags.DEFINE_string("output", None, "the encoder folder to write", values)
    flags.DEFINE_string(
        "work_dir", None, "for checkpoints and TensorBoard; else DIR.training", values
    )
    flags.DEFINE_bool("overwrite", False, "replace an encoder that is in --output", values)
    options.define_training(values, (*STRATEGIES, "multi_worker"))
    flags.DEFINE_string("tpu", None, "the TPU's name; else TPU_NAME, or the TPU VM's own", values)
    options.define_reading(values, labelled=False)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "train", "output")
    config = load_config(values.config, options.overrides(values))
    if not isinstance(config, BertConfig):
        raise InputError(
            f"{config.kind} has no encoder to pretrain; try --config=enhanced_bert_byte"
        )
    if not config.pretraining.steps:
        raise InputError("config key 'pretraining.steps' is 0, so there is nothing to do")
    output = values.output.rstrip("/") if "://" in values.output else os.path.abspath(values.output)
    if "://" not in output:
        atomic.require_writable(Path(output, "file"))
    where = Run(_strategy(values), values.work_dir or f"{output}.training", values.tpu)
    from mgel_tf.training.strategy import explaining_lost_workers, make_strategy

    make_strategy(where.strategy, where.tpu)  # workers must meet before any other op runs
    from mgel_tf.data.streams import RawText
    from mgel_tf.models.bert import pretraining
    from mgel_tf.saving import encoder_folder

    encoder_folder.require_vacant(output, values.overwrite)
    reading = options.read_options(values, config.split_seed)
    validation = RawText.open(values.validation, reading) if values.validation else None
    with explaining_lost_workers():
        pretraining.pretrain_and_save(
            config, RawText.open(values.train, reading), validation, where, output
        )


def _strategy(values: flags.FlagValues) -> str:
    if values.tpu and values.strategy not in ("auto", "tpu"):
        raise InputError(f"--tpu does not go with --strategy={values.strategy}")
    implied = "tpu" if values.tpu else "multi_worker" if os.environ.get("TF_CONFIG") else "auto"
    return implied if values.strategy == "auto" else values.strategy
