"""The settings of the thesis's ensemble."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from mgel_tf.config.sections import TrainingSettings
from mgel_tf.config.settings import later
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.models.bert.config import BertConfig

_MOST_TASKS = 8


@dataclass(frozen=True)
class TaskSettings:
    train: str = ""
    validation: str = ""
    test: str = ""
    text_column: str = ""
    label_columns: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    start: str = later("")


@dataclass(frozen=True)
class TaskEnsembleConfig(BertConfig):
    main: str = ""
    tasks: Mapping[str, TaskSettings] = field(default_factory=dict)
    joint: TrainingSettings = TrainingSettings()
    share_encoders: bool = later(False)
    keep_out: tuple[str, ...] = later(())

    def __post_init__(self) -> None:
        for name, task in self.tasks.items():
            if not re.fullmatch(r"[a-z0-9_]{1,40}", name):
                raise InputError(f"rename the task {quoted(name)} with a-z, 0-9 and _ only")
            if "-" in (task.train, task.validation, task.test):
                raise InputError(f"the task {quoted(name)} cannot read standard input; name a file")
        if "-" in self.keep_out:
            raise InputError("config key 'keep_out' cannot read standard input; name a file")
        if self.main not in self.tasks:
            raise InputError(
                f"config key 'main' must be one of the tasks {listed(self.tasks)}, not"
                f" {quoted(self.main)}; --set=tasks.NAME={{}} adds one"
            )
        if self.encoders > _MOST_TASKS:
            raise InputError(
                f"beside the main task, at most {_MOST_TASKS - 1} others may have a 'train' source"
            )
        if self.normalise or self.disguise:
            raise InputError(
                "a task ensemble has 'encoder.clean_tweets', and neither 'normalise' nor 'disguise'"
            )
        if self.encoder.detectors:
            raise InputError("config key 'encoder.detectors' must be 0 for a task ensemble")

    def require_sources(self, added: Collection[str]) -> None:
        """A task that an override adds without rows is a misspelling of one to be left out."""
        known = [name for name in self.tasks if name not in added]
        for name in sorted(set(added) - {self.main, *self.related}):
            raise InputError(
                f"the new task {quoted(name)} has no 'train' source; give one, or name one of"
                f" {listed(known)}"
            )

    @property
    def related(self) -> dict[str, TaskSettings]:
        return {name: t for name, t in self.tasks.items() if t.train and name != self.main}

    @property
    def encoders(self) -> int:
        return 1 + len(self.related)

    def single(self, task: str) -> BertConfig:
        """How that task's encoder is tuned alone."""
        encoder = replace(self.encoder, start=self.tasks[task].start or self.encoder.start)
        single = BertConfig("bert", self.seed, self.split_seed, self.windows)
        return replace(single, encoder=encoder, training=self.training)

    def files(self) -> list[str]:
        sources = [s for task in self.related.values() for s in (task.train, task.validation)]
        paths = map(os.path.expanduser, [*sources, self.tasks[self.main].test, *self.keep_out])
        starts = (path for name in (self.main, *self.related) for path in self.single(name).files())
        return [*dict.fromkeys(starts), *filter(os.path.isfile, paths)]
