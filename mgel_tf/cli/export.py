"""Writes a model as the next numbered SavedModel in a folder: DIR/1, then DIR/2.

usage: mgel-tf export [--model=NAME|DIR] --output=DIR
"""

from collections.abc import Sequence
from pathlib import Path

from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import options
from mgel_tf.errors import InputError
from mgel_tf.models import loading


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    flags.DEFINE_string("output", None, "the folder of versions, perhaps on gs://", values)
    flags.DEFINE_bool("relabel", False, "allow other labels than the last version has", values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "output")
    if "://" not in values.output:
        atomic.require_writable(Path(values.output) / "1")
    if (Path(values.output) / "saved_model.pb").exists():
        raise InputError(f"{values.output} is one version; name the folder above it")
    model = loading.load(values.model, values.skip_quotes)
    import tensorflow as tf

    from mgel_tf.serving.export import export

    try:
        print(export(model, values.output, values.relabel))
    except tf.errors.OpError as error:
        raise InputError(f"cannot write {values.output}: {error.message}") from error
