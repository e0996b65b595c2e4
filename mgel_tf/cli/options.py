"""Flags that several commands share."""

import contextlib
import csv
import logging
import os
import stat
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from mgel_tf import atomic
from mgel_tf.config.sections import Config
from mgel_tf.config.settings import parse_override
from mgel_tf.data.readers.table import FORMATS, ReadOptions
from mgel_tf.errors import InputError, listed
from mgel_tf.presets import DEFAULT
from mgel_tf.training.run import STRATEGIES

if TYPE_CHECKING:
    from mgel_tf.moderation.policy import Model, Policy

log = logging.getLogger(__name__)

SOURCE = "a file, - for standard input, a corpus such as olid:train, or tfds:NAME:SPLIT"


def define_model(values: flags.FlagValues, *, quotes: bool = True) -> None:
    flags.DEFINE_string("model", DEFAULT, "fast, accurate, multilingual, or a model folder", values)
    if quotes:
        flags.DEFINE_bool("skip_quotes", False, "leave quoted replies out of each text", values)


def define_policy(values: flags.FlagValues) -> None:
    flags.DEFINE_string("policy", None, "a TOML file of rules: allow, review or hide", values)


def policy(values: flags.FlagValues, model: "Model") -> "Policy | None":
    from mgel_tf.moderation.policy import Policy

    return None if values.policy is None else Policy.load(values.policy, model)


def require_apart_from_policy(output: Path, values: flags.FlagValues, own: "Policy | None") -> None:
    """Rules and corrections are inputs too."""
    if own and output.is_file():
        require_apart(output.stat(), values.policy, str(output))
    if own and own.corrections is not None and output.resolve() == own.corrections.path.resolve():
        raise InputError(f"{output} is for the policy's corrections; write to another file")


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


def define_classes(values: flags.FlagValues) -> None:
    purpose = "the label column names one of several classes, which share a softmax"
    flags.DEFINE_bool("classes", False, purpose, values)


def with_classes(values: flags.FlagValues, config: Config) -> Config:
    """For classes, --positive says which ones flag a text."""
    if not (values.classes or config.classes):
        return config
    return replace(config, classes=True, positive=comma_list(values.positive) or config.positive)


def define_data_dir(values: flags.FlagValues) -> None:
    flags.DEFINE_string("data_dir", None, "the folder of corpora; or set MGEL_DATA_DIR", values)


def define_reading(values: flags.FlagValues, *, labelled: bool = True) -> None:
    flags.DEFINE_string(
        "text_column", None, "the column that has the text, or a path: a.b.c", values
    )
    if labelled:
        flags.DEFINE_multi_string("label_columns", [], "the label columns, with commas", values)
        flags.DEFINE_multi_string(
            "positive", [], "the class names that are abuse, with commas", values
        )
    flags.DEFINE_enum("input_format", None, FORMATS, "if the file's name does not tell", values)
    flags.DEFINE_string(
        "encoding", None, "of a text file that is not UTF-8, such as cp1252", values
    )
    message = "no such encoding; try cp1252 or utf-16"
    flags.register_validator("encoding", _is_encoding, message, values)
    flags.DEFINE_bool("header", True, "with --noheader, columns are named 1, 2, ...", values)
    flags.DEFINE_string("sheet", None, "the sheet of a workbook", values)
    define_data_dir(values)
    flags.DEFINE_integer(
        "split_seed", None, "cuts a corpus that has no splits", 0, 2**31 - 1, flag_values=values
    )


def _is_encoding(name: str | None) -> bool:
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        return False
    return True


def define_keep_columns(values: flags.FlagValues) -> None:
    purpose = "the input's columns to copy to the results, with commas; else all"
    flags.DEFINE_multi_string("keep_columns", None, purpose, values)


def keep_columns(values: flags.FlagValues) -> tuple[str, ...] | None:
    return None if values.keep_columns is None else comma_list(values.keep_columns)


def read_options(
    values: flags.FlagValues, split_seed: int = 0, classes: bool = False
) -> ReadOptions:
    """`split_seed` is the model's, so that a corpus's test rows stay unseen unless told."""
    return ReadOptions(
        text_column=values.text_column,
        label_columns=comma_list(values.label_columns) if "label_columns" in values else (),
        positive=comma_list(values.positive) if "positive" in values else (),
        soft_labels="soft_labels" in values and values.soft_labels,
        classes=classes,
        input_format=values.input_format,
        encoding=values.encoding,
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
    """Checks, before any work, that results can go there and would harm no input and no model."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file")
    if target.is_file():
        require_apart(target.stat(), source, str(target))
    if target.is_file() or not target.exists():
        require_outside_models(target)
        atomic.require_writable(target.resolve())  # /dev/stdout may lead to a file
    return target


def warn_of_unserved(count: int, total: int, served: Sequence[str]) -> None:
    if count:
        log.warning(
            "%s of %s texts were surely in a language that the model does not serve (it serves"
            " %s), so their scores mean little%s",
            *(f"{count:,}", f"{total:,}", listed(served, 50)),
            "; try --model=multilingual" if list(served) == ["en"] else "",
        )


def require_apart(output: os.stat_result, source: str | None, name: str) -> None:
    if (own := _file_status(source)) and os.path.samestat(own, output):
        raise InputError(f"{name} is the input too; write to another file")


def require_outside_models(target: Path) -> None:
    for folder in target.resolve().parents:
        described = any((folder / name).is_file() for name in ("model.json", "encoder.json"))
        if described and any(folder.glob("*.npz")):
            raise InputError(f"{target} is inside the model {folder}; write somewhere else")


def output_mode(sources: Iterable[str | None]) -> int:
    """The permissions that every one of these files gives. Results hold what the files do."""
    mode = 0o777
    for status in filter(None, map(_file_status, sources)):
        mode &= status.st_mode
        if status.st_gid != os.getegid():  # to this file, our group are among the others
            mode &= ~stat.S_IRWXG | (status.st_mode & stat.S_IRWXO) << 3
    return mode


def _file_status(source: str | None) -> os.stat_result | None:
    """None for a pipe, a terminal, a corpus or a remote file."""
    with contextlib.suppress(OSError, ValueError):
        status = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source or "")
        return status if stat.S_ISREG(status.st_mode) else None
    return None
