"""Trains the members of the built-in models. Each waits in the work folder once it is done."""

import functools
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split
from mgel_tf.models.bert import learning as bert
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.models.registry import load_config
from mgel_tf.presets import packing
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.run import Run
from mgel_tf.workflows import training
from tools.built_in import distilling, mixes
from tools.built_in.held_out import HeldOut
from tools.built_in.rows import Rows, Sources
from tools.built_in.small_encoder import narrowed

log = logging.getLogger("built_in")


class Members:
    def __init__(self, rows: Rows, work: Path, bfloat16: bool = False) -> None:
        config = load_config("accurate")
        assert isinstance(config, MgelConfig)
        self.config, self.rows, self._work, self._bfloat16 = config, rows, work, bfloat16
        learned = checkpoints.kept(
            str(work / "normaliser"), lambda: Preprocessor.learned(config, rows.whole).arrays
        )
        self.preprocessor = Preprocessor(config, learned)

    def trained(self, name: str) -> Artifact:
        """It reads normalised text, and its weights are rounded as the package stores them."""
        member = self._kept(name)
        return replace(member, arrays=packing.widened(packing.narrowed(member.arrays)))

    @functools.cached_property
    def held_out(self) -> HeldOut:
        return HeldOut(self.rows.validation, self.preprocessor, self.config.windows)

    def scores(self, name: str) -> np.ndarray:
        """Of the held-out rows' windows, [windows, labels]."""
        return checkpoints.kept(
            str(self._work / "scores" / name),
            lambda: {"scores": self.held_out.window_scores(self.trained(name))},
        )["scores"]

    def _kept(self, name: str) -> Artifact:
        folder = self._work / name
        if not folder.exists():
            log.info("Training %s", name)
            steps = {"nblr": self._nblr, "small": self._small, "subword": self._subword}
            member = steps[name](Run(folder=str(self._work / "runs" / name)))
            model_folder.write(replace(member, seen=member.seen[:0]), folder, False)
        return model_folder.read(folder)

    def _nblr(self, run: Run) -> Artifact:
        split = self._split(distilling.dressed(mixes.weighted(self._graded)))
        return training.fit(training.untrained(self.config.members["nblr"], split), split, run)

    def _small(self, run: Run) -> Artifact:
        config = self.config.members["small"]
        split = self._split(distilling.dressed(mixes.mixed(mixes.SMALL, self._graded)))
        encoder = narrowed(self.config.members["subword"].encoder.start, config.encoder)
        arrays = bert.tuned(config, encoder, split, run)
        return replace(training.untrained(config, split), arrays=arrays)

    def _subword(self, run: Run) -> Artifact:
        config = self.config.members["subword"]
        precision = "mixed_bfloat16" if self._bfloat16 else "float32"
        recipe = replace(config, training=replace(config.training, precision=precision))
        split = self._split(distilling.dressed(mixes.mixed(mixes.SUBWORD, self._graded)))
        # Its users fine-tune it in float32, since their processors may lack bfloat16.
        return replace(training.fit(training.untrained(recipe, split), split, run), config=config)

    @functools.cached_property
    def _graded(self) -> Sources:
        return distilling.graded(self.rows.sources, str(self._work / "teacher"))

    def _split(self, rows: Examples) -> Split:
        return Split.whole(self.preprocessor.training_rows(rows))
