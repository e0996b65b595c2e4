"""Distillation: a model learns from another's scores, on unlabelled texts and in unknown cells."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.columns import label_named
from mgel_tf.data.splits import Split, hold_out
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.evaluation.scored import score_all
from mgel_tf.models.classifier import Classifier
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.run import run_id

log = logging.getLogger(__name__)
_MOST_HELD_OUT = 1000


@dataclass(frozen=True, eq=False)
class Teacher:
    """
    Attributes:
        unlabelled: texts whose scores become soft targets.
        pseudo_labels: whether its scores also fill the training rows' unknown cells.
        cache: a folder for its scores, in which a killed run or another student finds them.
    """

    artifact: Artifact
    unlabelled: Sequence[bytes] = ()
    pseudo_labels: bool = False
    cache: str | None = None

    def taught(self, split: Split, validate: bool = False, split_seed: int = 0) -> Split:
        """The split with what it adds. To `validate`, some unlabelled texts are held out too."""
        if known := int(self.artifact.trained_on(split.validation.texts).sum()):
            log.warning("the teacher has learned %d held-out texts: figures are optimistic", known)
        train = self.pseudo_labelled(split.train) if self.pseudo_labels else split.train
        added = Split.whole(self._new_rows(split))
        if validate and added.train:
            added = hold_out(added.train, split_seed, _MOST_HELD_OUT)
        log.info("The teacher adds %s rows", f"{len(added.train):,}")
        return Split(
            Examples.joined([train, added.train]),
            Examples.joined([split.validation, added.validation]),
        )

    def labelled(self, texts: Sequence[bytes], labels: Sequence[str]) -> Examples:
        """The texts, with its scores as targets. A label that it lacks is unknown."""
        sources = self._sources(labels)
        scored = Examples(texts, self.artifact.labels, self.scores(texts))
        return replace(scored.with_labels(sources), labels=tuple(labels))

    def pseudo_labelled(self, rows: Examples) -> Examples:
        """The rows, with its scores in their unknown cells."""
        targets, open_rows = rows.targets.copy(), np.isnan(rows.targets).any(axis=1)
        own = rows.take(open_rows)
        scores = self.labelled(own.texts, rows.labels).targets
        targets[open_rows] = np.where(np.isnan(own.targets), scores, own.targets)
        return replace(rows, targets=targets)

    def scores(self, texts: Sequence[bytes]) -> np.ndarray:
        """[texts, its labels]"""
        if not texts:
            return np.empty((0, len(self.artifact.labels)), np.float32)
        return score_all(self._batch_scores, texts)

    def _batch_scores(self, batch: Sequence[bytes]) -> np.ndarray:
        folder = self.cache and f"{self.cache}/{self._id}/{run_id([t.hex() for t in batch])}"
        return checkpoints.kept(folder, lambda: {"scores": self._model.predict(batch)})["scores"]

    def _new_rows(self, split: Split) -> Examples:
        """A text that people have labelled keeps their answer, and a held-out one stays unseen."""
        rows = self.labelled(self.unlabelled, split.train.labels)
        given = np.concatenate([part.fingerprints for part in split])
        return rows.take(~np.isin(rows.fingerprints, given))

    def _sources(self, labels: Sequence[str]) -> list[str]:
        """Its name for each label, or "". If no name matches, a lone one stands for the first."""
        own = self.artifact.labels
        names = [label_named(label, own) or "" for label in labels]
        if not any(names):
            if min(len(own), len(labels)) > 1:
                raise InputError(
                    f"the teacher's labels, {listed(own)}, are none of {listed(labels)};"
                    " rename the columns"
                )
            names[0] = own[0]
            log.info("The teacher's %s stands for %s", quoted(own[0]), quoted(labels[0]))
        if lacking := [label for label, name in zip(labels, names, strict=True) if not name]:
            log.warning("the teacher has no score for %s", listed(lacking))
        return names

    @cached_property
    def _model(self) -> Classifier:
        return Classifier(self.artifact)

    @cached_property
    def _id(self) -> str:
        return run_id(_facts(self.artifact))


def _facts(artifact: Artifact) -> list[Any]:
    """All that its scores depend on."""
    arrays = {name: hashlib.sha256(a.tobytes()).hexdigest() for name, a in artifact.arrays.items()}
    return [values_of(artifact.config), arrays, *map(_facts, artifact.members.values())]
