"""A grid search over config values, chosen on validation rows."""

import dataclasses
import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mgel_tf.config.sections import Config
from mgel_tf.config.settings import parse_override, values_of
from mgel_tf.errors import InputError, quoted
from mgel_tf.experiments.rows import Row, load_rows
from mgel_tf.experiments.runner import Result
from mgel_tf.formatting import to_json
from mgel_tf.training.run import run_id

log = logging.getLogger(__name__)

MOST_POINTS = 1000
_VALUE = re.compile(r"""(?:\[[^\[\]]*\]|"[^"]*"|[^,])+""")  # a comma in a list or a string stays
_FIXED = {"seed": "--seeds", "split_seed": "--split_seeds", "kind": "--configs"}
_FIXED |= dict.fromkeys(("experiment", "classes", "positive"), "--set")

Point = dict[str, Any]  # a value for each swept key


class Candidate(NamedTuple):
    point: Point
    config: Config


def grid(sweeps: Sequence[str], overrides: Mapping[str, Any]) -> list[Point]:
    """Every combination of some `key=a,b,c`. No sweep gives one empty point."""
    axes: dict[str, list[Any]] = {}
    for sweep in sweeps:
        key, _, given = (part.strip() for part in sweep.partition("="))
        if not (key and (values := _VALUE.findall(given))):
            raise InputError(f"--sweep={quoted(sweep)} has no values; write --sweep=key=a,b,c")
        if flag := _FIXED.get(key.split(".")[0]):
            raise InputError(f"{quoted(key)} cannot be swept; use {flag}")
        if key in axes or key in overrides:
            raise InputError(f"{quoted(key)} is given twice; put all its values in one --sweep")
        axes[key] = [parse_override(f"{key}={value.strip()}")[1] for value in values]
    if (count := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise InputError(f"the sweep has {count:,} points, past the limit of {MOST_POINTS:,}")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def candidates(
    names: Sequence[str], overrides: Mapping[str, Any], points: Sequence[Point]
) -> dict[str, list[Candidate]]:
    """Each config's distinct ones. A key passes over the configs that lack its section."""
    found: dict[str, dict[str, Candidate]] = {}
    for point in points:
        for row in load_rows(names, {**overrides, **point}):
            sections = {field.name for field in dataclasses.fields(row.config)}
            own = {key: value for key, value in point.items() if key.split(".")[0] in sections}
            distinct = found.setdefault(row.name, {})
            distinct.setdefault(run_id(values_of(row.config)), Candidate(own, row.config))
    return {name: list(distinct.values()) for name, distinct in found.items()}


def choose(
    row: Row,
    among: Sequence[Candidate],
    seeds: int,
    split_seeds: int,
    validate: Callable[[Config], Result],
) -> tuple[list[Config], list[dict[str, Any]]]:
    """The configs of the runs to report, and a record of each trial.

    Each split chooses for itself, since one split's validation rows are another's test rows.
    """
    runs = [list(replace(row, config=own.config).configs(seeds, split_seeds)) for own in among]
    if not among[0].point:
        return runs[0], []
    chosen, trials = [], []
    for first in range(0, seeds * split_seeds, seeds):
        configs = [own[first : first + seeds] for own in runs]
        means = []
        for number, (candidate, own) in enumerate(zip(among, configs, strict=True), 1):
            log.info(
                "Trying %s with %s (%d of %d)",
                row.name,
                spelled(candidate.point),
                number,
                len(among),
            )
            means.append(np.mean([_merit(row, validate(config)) for config in own]))
        best = int(np.argmax(np.nan_to_num(means, nan=-1)))
        chosen += configs[best]
        facts = {"name": row.name, "split_seed": configs[0][0].split_seed}
        facts["metric"] = row.setting.headline
        trials += [
            {**facts, "values": own.point, "validation": mean, "chosen": number == best}
            for number, (own, mean) in enumerate(zip(among, means, strict=True))
        ]
    return chosen, trials


def spelled(point: Point) -> str:
    return ", ".join(
        f"{key}={value if isinstance(value, str) else to_json(value)}"
        for key, value in point.items()
    )


def _merit(row: Row, result: Result) -> float:
    """The mean over the labels that have the figure."""
    figures = [own[row.setting.headline] for own in result["tuned"].values()]
    return float(np.mean([own for own in figures if own is not None] or math.nan))
