"""Trains configs over seeds, and writes their figures beside the paper's.

usage: mgel-tf experiment --configs=NAME,... [--seeds=N] [--sweep=KEY=A,B,C] --output=DIR

It writes results.md, .tex, .json and .png, and each run's predictions. Finished runs are not run
again.
"""

import contextlib
import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import options
from mgel_tf.config.loading import config_groups
from mgel_tf.config.sections import Config
from mgel_tf.data.corpora.catalogue import SPLITS
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.experiments import sweep, tables
from mgel_tf.experiments.parts import Parts, corpus_parts, named_parts
from mgel_tf.experiments.rows import Published, Row, load_rows
from mgel_tf.experiments.runner import Result, run_once
from mgel_tf.experiments.significance import paired_tests
from mgel_tf.experiments.study import Study
from mgel_tf.experiments.summary import Line, summarize
from mgel_tf.formatting import to_json
from mgel_tf.training.run import Run

if TYPE_CHECKING:
    from mgel_tf.data.streams import RawText

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    groups = ", ".join(name for name in config_groups() if name != "configs")
    flags.DEFINE_multi_string("configs", [], f"configs, with commas, or a group: {groups}", values)
    for name, default, text in (("seeds", 3, "runs on each split"), ("split_seeds", 1, "splits")):
        flags.DEFINE_integer(name, default, f"how many {text}", 1, 1000, flag_values=values)
    flags.DEFINE_string("output", None, "the folder for runs and results", values)
    options.define_source("corpus", "rows to split, in place of the config's corpus", values)
    for split in SPLITS:
        options.define_source(split, f"{split} rows, in place of a corpus", values)
    flags.DEFINE_enum("measure_on", "test", SPLITS[1:], "use validation while you tune", values)
    flags.DEFINE_multi_string(
        "sweep", [], "key=a,b,c, to choose among on validation rows; may be repeated", values
    )
    shards = "shards or sources that new enhanced BERTs are pretrained on, once for all runs"
    flags.DEFINE_multi_string("pretraining_text", [], shards, values)
    flags.DEFINE_string("cache", None, "a folder for frozen layers' states and scores", values)
    options.define_classes(values)
    options.define_training(values)
    options.define_reading(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "configs", "output")
    output, rows = Path(values.output), _rows(values)
    overrides = options.overrides(values)
    points = sweep.grid(values.sweep, overrides)
    candidates = sweep.candidates(options.comma_list(values.configs), overrides, points)
    atomic.require_writable(output / "results.md")
    parts_of = _reader(values)
    for row in rows:  # a missing corpus is found now, not hours later
        parts_of(row.setting.corpus, row.config.split_seed, values.classes or row.config.classes)
    study = Study(output.absolute(), Run(values.strategy, data_dir=values.data_dir), _text(values))

    def measure(row: Row, split: str, config: Config) -> Result:
        config = options.with_classes(values, config)
        parts = parts_of(row.setting.corpus, config.split_seed, config.classes)
        mode = options.output_mode([row.setting.corpus, values[split].value or values.train])
        with _caching(values.cache):
            return run_once(study.job(row, config, parts), split, mode)

    lines: list[Line] = []
    results: dict[str, list[Result]] = {}
    trials: list[dict[str, Any]] = []
    for row in rows:
        validate = functools.partial(measure, row, "validation")
        counts = values.seeds, values.split_seeds
        configs, own = sweep.choose(row, candidates[row.name], *counts, validate)
        results[row.name] = [measure(row, values.measure_on, config) for config in configs]
        lines += summarize(row.name, row.setting, results[row.name], values.measure_on)
        trials += own
    _write(lines, results, trials, values.measure_on, output)


def _text(values: flags.FlagValues) -> "RawText | None":
    """The flags that say how to read a table leave shards alone."""
    if not (sources := values.pretraining_text):
        return None
    from mgel_tf.data.streams import RawText, is_shard

    streamed = all(is_shard(source, ReadOptions()) for source in sources)
    return RawText.open(sources, ReadOptions() if streamed else options.read_options(values))


def _caching(folder: str | None) -> contextlib.AbstractContextManager[None]:
    if not folder:  # a finished experiment then needs no TensorFlow
        return contextlib.nullcontext()
    from mgel_tf.models.bert.cache import caching

    return caching(Path(folder))


def _rows(values: flags.FlagValues) -> list[Row]:
    """The paper's figures stand only beside the paper's corpus and labels."""
    if any(values[split].value for split in SPLITS) and (
        values.corpus or not (values.train and values.test)
    ):
        raise InputError("give --train and --test (--validation is optional), or else --corpus")
    rows = load_rows(options.comma_list(values.configs), options.overrides(values))
    other = values.corpus or values[values.measure_on].value or values.train
    return [
        replace(
            row,
            setting=replace(row.setting, corpus=other or row.setting.corpus, published=Published()),
        )
        if (other and other != row.setting.corpus) or values.classes
        else row
        for row in rows
    ]


def _reader(values: flags.FlagValues) -> Callable[[str, int, bool], Parts]:
    named = {split: str(values[split].value) for split in SPLITS if values[split].value}

    @functools.lru_cache(maxsize=4)
    def parts_of(corpus: str, split_seed: int, classes: bool) -> Parts:
        reading = replace(options.read_options(values), split_seed=split_seed, classes=classes)
        return named_parts(named, reading) if named else corpus_parts(corpus, reading)

    return parts_of


def _write(
    lines: list[Line],
    results: dict[str, list[Result]],
    trials: list[dict[str, Any]],
    split: str,
    output: Path,
) -> None:
    from mgel_tf.experiments.plot import save_plot

    tests = paired_tests(lines)
    shown = [*tables.tables(lines, split, tests, trials)], [*tables.notes(lines)]
    whole = {"split": split, "summary": lines, "comparisons": tests, "sweep": trials}
    texts = {"md": tables.markdown(*shown), "tex": tables.latex(*shown)}
    texts["json"] = to_json(whole | {"runs": results}, indent=2) + "\n"
    for suffix, text in texts.items():
        with atomic.replacing_text(output / f"results.{suffix}") as stream:
            stream.write(text)
    save_plot(lines, split, output / "results.png")
    print(texts["md"], end="")
    log.info("Wrote results.md, results.tex, results.json and results.png in %s", output)
