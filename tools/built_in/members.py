"""Trains the members of the built-in models. Each waits in the work folder once it is done."""

import functools
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgel_tf.config.sections import Config
from mgel_tf.data.examples import Examples
from mgel_tf.models import learning, loading
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.models.nblr.config import NblrConfig
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.models.registry import load_config
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.run import Run
from tools.built_in import harmless, linear, mixes
from tools.built_in.completing import with_hate_toxic
from tools.built_in.held_out import HeldOut
from tools.built_in.label_maps import JIGSAW, MENTIONS, joined

log = logging.getLogger("built_in")
_WATCHED_ROWS = 40  # of each corpus: enough to see that training works
_GENTLER = {"members.subword.training.learning_rate": 0.00005}


class Members:
    def __init__(
        self,
        train: Mapping[str, Examples],
        validation: Mapping[str, Examples],
        work: Path,
        bfloat16: bool = False,
    ) -> None:
        self._quicker = {"members.subword.training.precision": "mixed_bfloat16"} if bfloat16 else {}
        config = load_config("accurate")
        assert isinstance(config, MgelConfig)
        self.config, self._train, self._validation, self._work = config, train, validation, work
        self._run = Run(folder=str(work / "runs"))
        self._watched = joined(rows.take(np.arange(_WATCHED_ROWS)) for rows in validation.values())
        self.normaliser = checkpoints.kept(
            str(work / "normaliser"),
            lambda: Preprocessor.learned(config, joined(train.values())).arrays,
        )

    def trained(self, name: str) -> Artifact:
        """It reads normalised text."""
        folder = self._work / name
        if not folder.exists():
            log.info("Training the member %s", name)
            steps = {
                "nblr": self._linear,
                "byte": lambda: self._network(
                    "byte", with_hate_toxic(joined(self._train.values()))
                ),
                "first_stage": lambda: self._network(
                    "subword", mixes.mixed(self._train, mixes.ENCODER)
                ),
                "subword": self._last_stage,
            }
            model_folder.write(steps[name](), folder, False)
        return model_folder.read(folder)

    @functools.cached_property
    def held_out(self) -> HeldOut:
        prepare = Preprocessor(self.config, self.normaliser)
        return HeldOut(self._validation, prepare, self.config.windows)

    def scores(self, name: str) -> np.ndarray:
        """Of the held-out rows' windows, [windows, labels]."""
        return checkpoints.kept(
            str(self._work / "scores" / name),
            lambda: {"scores": self.held_out.window_scores(self.trained(name))},
        )["scores"]

    def _linear(self) -> Artifact:
        config, every = self.config.members["nblr"], joined(self._train.values())
        assert isinstance(config, NblrConfig)
        prepare = Preprocessor(load_config("fast"), self.normaliser)
        jigsaw = np.concatenate([[name == JIGSAW] * len(own) for name, own in self._train.items()])
        mentions = prepare.rows(harmless.mentions(self._train[MENTIONS]))
        arrays = linear.fitted(config, prepare.training_rows(every), jigsaw, mentions)
        return replace(learning.blank(config, every, None), arrays=arrays)

    def _network(self, name: str, rows: Examples) -> Artifact:
        blank = learning.blank(self._recipe(name, {}), rows, None)
        member = learning.learn(blank, *self._parts(rows), self._run.within(name))
        # Its users adapt it in float32, since their processors may lack bfloat16.
        return replace(member, config=self.config.members[name])

    def _last_stage(self) -> Artifact:
        first = self.trained("first_stage")
        model = loading.build(replace(first, config=self._recipe("subword", _GENTLER)))
        parts = self._parts(mixes.last_stage(self._train))
        return replace(first, arrays=model._adapt(parts, self._run.within("last_stage")))

    def _recipe(self, name: str, overrides: Mapping[str, float]) -> Config:
        config = load_config("accurate", {**self._quicker, **overrides})
        assert isinstance(config, MgelConfig)
        return config.members[name]

    def _parts(self, rows: Examples) -> tuple[Examples, Examples]:
        prepare = Preprocessor(self.config, self.normaliser)
        return prepare.training_rows(rows), prepare.rows(self._watched)
