"""The rows of an experiment: configs, with what their [experiment] sections say."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from mgel_tf.config import settings
from mgel_tf.config.loading import config_groups, read_values
from mgel_tf.config.sections import Config
from mgel_tf.errors import InputError, listed, naming, quoted
from mgel_tf.models.registry import EARLIER_RUNS, load_config

_STAGED_KINDS = ("cnn", "bilstm", "bert", "enhanced_bert")
_STAGE_KEYS = ("training", "threshold", "encoder.tuned_layers", "encoder.dropout")


@dataclass(frozen=True)
class Published:
    """MGEL's four metrics, and the thesis's seven."""

    roc_auc: float = math.nan
    pr_auc: float = math.nan
    mcc: float = math.nan
    f1: float = math.nan
    macro_f1: float = math.nan
    macro_precision: float = math.nan
    macro_recall: float = math.nan
    weighted_f1: float = math.nan
    weighted_precision: float = math.nan
    weighted_recall: float = math.nan
    accuracy: float = math.nan


@dataclass(frozen=True)
class Setting:
    corpus: str = "waseem_twitter"
    note: str = ""  # where the run departs from the paper
    tables: Literal["mgel", "thesis"] = "mgel"
    published: Published = Published()
    share_members: bool = False  # an ensemble's members are runs of their own
    teacher: str = ""  # a config, which is trained on the same rows
    spliced: Annotated[int, settings.Between(1, 1 << 22)] = 100_000  # texts that it labels
    first_stage: str = ""  # a config, trained on the same rows, whose weights this one starts from

    @property
    def headline(self) -> str:
        """The metric that a sweep chooses by, and that a paired test compares."""
        return "macro_f1" if self.tables == "thesis" else "roc_auc"


@dataclass(frozen=True)
class Row:
    name: str
    config: Config
    setting: Setting

    def configs(self, seeds: int, split_seeds: int) -> Iterator[Config]:
        """One for each run. Seeds count up from the config's own."""
        for split in range(split_seeds):
            for seed in range(seeds):
                seeded = replace(self.config, seed=self.config.seed + seed)
                yield replace(seeded, split_seed=seeded.split_seed + split)


def load_rows(names: Sequence[str], overrides: Mapping[str, Any]) -> list[Row]:
    """Names may be groups. An override passes over the configs that lack its section."""
    groups = config_groups()
    sources = dict.fromkeys(source for name in names for source in groups.get(name, [name]))
    if not sources:
        raise InputError("--configs names no config")
    if twice := [name for name, n in Counter(Path(s).stem for s in sources).items() if n > 1]:
        raise InputError(f"several configs are named {listed(twice)}; rename the files")
    sections = {s: {field.name for field in dataclasses.fields(_config(s, {}))} for s in sources}
    known = set().union(*sections.values())
    for section in {key.split(".")[0] for key in overrides} - known - {"experiment"}:
        raise InputError(
            f"unknown config key {quoted(section)}; these have {listed(sorted(known))}"
        )
    rows = [_row(source, overrides, known - sections[source]) for source in sources]
    for row in rows:  # a mistake is found now, not hours later
        teacher_of(row.setting)
        first_stage_of(row)
    return rows


def teacher_of(setting: Setting) -> Row | None:
    if not setting.teacher:
        return None
    return _earlier("teacher", setting.teacher)


def first_stage_of(row: Row) -> Row | None:
    if not row.setting.first_stage:
        return None
    if row.config.kind not in _STAGED_KINDS:
        raise InputError(f"{row.name}: 'experiment.first_stage' is for {listed(_STAGED_KINDS)}")
    first = _earlier("first stage", row.setting.first_stage)
    theirs = dict(_shaping(settings.values_of(row.config.handed_to(first.config))))
    ours = dict(_shaping(settings.values_of(row.config)))
    for key in (key for key in ours | theirs if ours.get(key) != theirs.get(key)):
        raise InputError(
            f"{row.name} differs from its first stage, {first.name}, in {quoted(key)}, which is"
            f" {quoted(ours.get(key))} against {quoted(theirs.get(key))}; only"
            f" {listed(_STAGE_KEYS)} may change, and --set and --sweep do not reach a first stage"
        )
    return first


def _shaping(values: Mapping[str, Any], section: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted keys that shape a network or its input, with their values."""
    for name, value in values.items():
        if (key := section + name) not in _STAGE_KEYS:
            yield from _shaping(value, f"{key}.") if isinstance(value, Mapping) else [(key, value)]


def _earlier(role: str, source: str) -> Row:
    """It builds on no further config, so there can be no cycle."""
    with naming(f"the {role}"):
        row = _row(source, {}, set())
    if row.setting.teacher or row.setting.first_stage:
        raise InputError(f"the {role} {source} has a teacher or a first stage; name one with none")
    return row


def _config(source: str, overrides: Mapping[str, Any]) -> Config:
    """Without the runs that it builds on, which a `Study` makes."""
    return load_config(source, {**overrides, **{f"experiment.{key}": "" for key in EARLIER_RUNS}})


def _row(source: str, overrides: Mapping[str, Any], foreign: set[str]) -> Row:
    own = {key: value for key, value in overrides.items() if key.split(".")[0] not in foreign}
    values = settings.merged(read_values(source), settings.nested(own))
    setting = settings.build(Setting, values.get("experiment", {}), "experiment.")
    changes = [f"with {key}={value}" for key, value in own.items() if key != "experiment.note"]
    setting = replace(setting, note="; ".join(filter(None, [setting.note, *changes])))
    with naming(source):
        config = _config(source, own)
    if setting.share_members and (config.normalise or config.disguise):
        raise InputError(
            f"{source}: shared members learn from the rows as they are, so give 'normalise' and"
            " 'disguise' to the members, not to the ensemble"
        )
    for path in config.files():
        if "://" not in path and not Path(path).is_file():
            raise InputError(f"{source}: no such file: {path}; check its path")
    return Row(Path(source).stem, config, setting)
