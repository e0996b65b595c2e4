"""Flags that several commands share."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from mgel_tf import atomic
from mgel_tf.config.settings import parse_override
from mgel_tf.data.readers.table import FORMATS, ReadOptions
from mgel_tf.errors import InputError, listed
from mgel_tf.training.run import STRATEGIES

SOURCE = "a file, - for standard input, a corpus such as olid:train, or tfds:NAME:SPLIT"


def define_model(values: flags.FlagValues, *, quotes: bool = True) -> None:
    flags.DEFINE_string("model", "fast", "fast, accurate, or a model folder", values)
    if quotes:
        flags.DEFINE_bool("skip_quotes", False, "leave quoted replies out of each text", values)


def define_source(name: str, purpose: str, values: flags.FlagValues) -> None:
    """Given twice, it is an error, and not the first source quietly dropped."""
    flags.DEFINE_string(name, None, f"{purpose}: {SOURCE}", values)
    message = f"--{name} takes one source; join the files"
    flags.register_validator(name, lambda _: values[name].present < 2, message, values)


def define_training(values: flags.FlagValues, strategies: Sequence[str] = STRATEGIES) -> None:
    flags.DEFINE_multi_string("set", [], "key=value, to change the config; may be repeated", values)
    flags.DEFINE_enum("strategy", "auto", strategies, "the devices to train on", values)


def overrides(values: flags.FlagValues) -> dict[str, Any]:
    split = {} if values.split_seed is None else {"split_seed": values.split_seed}
    return dict(map(parse_override, values.set)) | split


def define_data_dir(values: flags.FlagValues) -> None:
    flags.DEFINE_string("data_dir", None, "the folder of corpora; or set MGEL_DATA_DIR", values)


def define_reading(values: flags.FlagValues, *, labelled: bool = True) -> None:
    flags.DEFINE_string("text_column", None, "the column that has the text", values)
    if labelled:
        flags.DEFINE_multi_string("label_columns", [], "the label columns, with commas", values)
        flags.DEFINE_multi_string(
            "positive", [], "the class names that are abuse, with commas", values
        )
    flags.DEFINE_enum("input_format", None, FORMATS, "if the file's name does not tell", values)
    flags.DEFINE_bool("header", True, "with --noheader, columns are named 1, 2, ...", values)
    flags.DEFINE_string("sheet", None, "the sheet of a workbook", values)
    define_data_dir(values)
    flags.DEFINE_integer(
        "split_seed", None, "cuts a corpus that has no splits", 0, 2**31 - 1, flag_values=values
    )


def read_options(values: flags.FlagValues, split_seed: int = 0) -> ReadOptions:
    """`split_seed` is the model's, so that a corpus's test rows stay unseen unless told."""
    return ReadOptions(
        text_column=values.text_column,
        label_columns=comma_list(values.label_columns) if "label_columns" in values else (),
        positive=comma_list(values.positive) if "positive" in values else (),
        input_format=values.input_format,
        header=values.header,
        sheet=values.sheet,
        data_dir=values.data_dir,
        split_seed=split_seed if values.split_seed is None else values.split_seed,
    )


def comma_list(given: Sequence[str]) -> tuple[str, ...]:
    return tuple(item.strip() for row in csv.reader(given) for item in row if item.strip())


def require(values: flags.FlagValues, arguments: Sequence[str], *names: str) -> None:
    """For a command that takes flags only."""
    if missing := [f"--{name}" for name in names if not values[name].value]:
        raise InputError(f"{' and '.join(missing)} must be given; see --help")
    if arguments:
        raise InputError(f"unexpected argument {listed(arguments)}; write flags as --name=value")


def output_file(path: str, source: str | None) -> Path:
    """Checks, before any work, that results can go there and would not replace the input."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file")
    if target.is_file() and source and os.path.isfile(source) and target.samefile(source):
        raise InputError(f"{target} is the input too; write to another file")
    if target.is_file() or not target.exists():
        atomic.require_writable(target)
    return target
