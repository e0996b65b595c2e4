"""Trains the members of a built-in model. Each waits in the work folder once it is done."""

import abc
import functools
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mgel_tf.config.sections import Config
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split
from mgel_tf.models.bert import learning as bert
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.models.registry import load_config
from mgel_tf.presets import packing
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.run import Run
from mgel_tf.workflows import training
from tools.built_in.held_out import HeldOut
from tools.built_in.rows import Rows

log = logging.getLogger("built_in")
FIRST_STAGE = "subword_first"
_SECOND_RATE = 0.5  # of the first stage's learning rate


class Standards(NamedTuple):
    """The sources of held-out rows by which the members are made a model."""

    guarded: tuple[tuple[int, str], ...]  # labels and sources whose ROC AUC the cascade must keep
    votes: Mapping[str, float]  # on the ensemble's weights, where a source has more than one
    fine: tuple[str, ...]  # they choose the finer labels' thresholds
    quiet: tuple[str, ...]  # harmless ones, of which hardly any row may be flagged
    false_alarms: Mapping[str, float]  # for each model, among the harmless written rows


class Members(abc.ABC):
    standards: Standards

    def __init__(
        self, model: str, rows: Rows, normaliser: checkpoints.Arrays, work: Path, bfloat16: bool
    ) -> None:
        config = load_config(model)
        assert isinstance(config, MgelConfig)
        self.config, self.rows, self._work, self._bfloat16 = config, rows, work, bfloat16
        self.preprocessor = Preprocessor(config, normaliser)

    def trained(self, name: str) -> Artifact:
        """It reads normalised text, and its weights are rounded as the package stores them."""
        folder = self._work / name
        if not folder.exists():
            log.info("Training %s", name)
            member = self._train(name, Run(folder=str(self._work / "runs" / name)))
            model_folder.write(replace(member, seen=member.seen[:0]), folder, False)
        member = model_folder.read(folder)
        return packing.widened(replace(member, arrays=packing.narrowed(member)))

    @functools.cached_property
    def held_out(self) -> HeldOut:
        return HeldOut(self.rows.validation, self.preprocessor, self.config.windows)

    def scores(self, name: str) -> np.ndarray:
        """Of the held-out rows' windows, [windows, labels]."""
        return checkpoints.kept(
            str(self._work / "scores" / name),
            lambda: {"scores": self.held_out.window_scores(self.trained(name))},
        )["scores"]

    @abc.abstractmethod
    def _train(self, name: str, run: Run) -> Artifact: ...

    def _fit(self, name: str, rows: Examples, run: Run) -> Artifact:
        config, split = self.config.members[name], self._split(rows)
        start = training.untrained(self._recipe(config), split)
        # Its users fine-tune it in float32, since their processors may lack bfloat16.
        return replace(training.fit(start, split, run), config=config)

    def _go_on(self, first: Artifact, rows: Examples, run: Run) -> Artifact:
        """An encoder's second stage, at a lower learning rate."""
        start = replace(first, config=self._recipe(first.config, _SECOND_RATE))
        return replace(bert.fine_tune(start, self._split(rows), run), config=first.config)

    def _recipe(self, config: Config, rate: float = 1) -> Config:
        if not isinstance(config, BertConfig):
            return config
        settings = replace(config.training, learning_rate=config.training.learning_rate * rate)
        precise = replace(settings, precision="mixed_bfloat16") if self._bfloat16 else settings
        return replace(config, training=precise)

    def _split(self, rows: Examples) -> Split:
        return Split.whole(self.preprocessor.training_rows(rows))
