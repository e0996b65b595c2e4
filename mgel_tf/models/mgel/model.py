"""MGEL, Equation 1: a weighted sum of its members' probabilities."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.config.sections import Config
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import hold_out
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.featurizers.windows import max_over_windows
from mgel_tf.models import learning, loading
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.mgel import weighing
from mgel_tf.models.mgel.config import MgelConfig, SavedMember
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training import checkpoints
from mgel_tf.training.run import Run

log = logging.getLogger(__name__)


class Mgel(Classifier):
    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        assert isinstance(artifact.config, MgelConfig)
        self._ensemble = artifact.config.ensemble
        self._members = {name: loading.build(member) for name, member in artifact.members.items()}
        self._shares = artifact.arrays["shares"].reshape(len(self._members), len(self.labels))

    def outputs(self, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        return self._weighed(self._accepted(texts))

    def _score_read(self, texts: tf.Tensor) -> tf.Tensor:
        return self._weighed(texts)["scores"]

    def _weighed(self, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        """`member_scores` is [texts, members, labels]. Each member cuts its own windows."""
        if self._ensemble.first:
            member_scores = max_over_windows(texts, self.artifact.config.windows, self._cascade)
        else:
            member_scores = tf.stack([self._ask(name, texts) for name in self._members], axis=1)
        member_scores = tf.ensure_shape(member_scores, [None, *self._shares.shape])
        scores = tf.minimum(tf.reduce_sum(member_scores * self._shares, axis=1), 1)
        return {"scores": scores, "member_scores": member_scores}

    def _cascade(self, windows: tf.Tensor) -> tf.Tensor:
        """Where the first member finds a window clear, its scores stand for the others' too."""
        first = self._ask(self._ensemble.first, windows)
        unclear = tf.where(tf.reduce_max(first, axis=1) >= self._ensemble.clear_below)
        asked = tf.gather_nd(windows, unclear)

        def scores_of(name: str) -> tf.Tensor:
            if name == self._ensemble.first:
                return first
            return tf.tensor_scatter_nd_update(first, unclear, self._ask(name, asked))

        return tf.stack(list(map(scores_of, self._members)), axis=1)

    def _ask(self, name: str, texts: tf.Tensor) -> tf.Tensor:
        member = self._members[name]
        return tf.gather(
            member._score_read(member._prepare(texts)), _columns(member, self.labels), axis=1
        )

    def resources(self) -> list[Any]:
        return [r for m in self._members.values() for r in (*m._prepare.tables(), *m.resources())]

    @classmethod
    def _learn(
        cls, blank: Artifact, train: Examples, validation: Examples | None, run: Run
    ) -> Artifact:
        config = blank.config
        assert isinstance(config, MgelConfig)
        parts = hold_out(train, config.split_seed) if validation is None else (train, validation)
        saved = {
            n: _saved(m, *parts) for n, m in config.members.items() if isinstance(m, SavedMember)
        }
        members = {
            name: saved.get(name) or _trained(name, _seeded(member, config), parts, run)
            for name, member in config.members.items()
        }
        shares = _shares(config, members, parts[1]).astype(np.float32)
        for label, column in zip(blank.labels, shares.T, strict=True):
            shown = (f"{name} {share:.2f}" for name, share in zip(members, column, strict=True))
            log.info("Weights for %s: %s", quoted(label), ", ".join(shown))
        seen = np.unique(np.concatenate([own.seen for own in (blank, *members.values())]))
        return replace(blank, arrays={"shares": shares}, members=members, seen=seen)


def _columns(member: Classifier, labels: tuple[str, ...]) -> list[int]:
    return [member.labels.index(label) for label in labels]


def _seeded(member: Config, config: MgelConfig) -> Config:
    return replace(member, seed=config.seed, split_seed=config.split_seed, threshold="half")


def _saved(member: SavedMember, train: Examples, validation: Examples) -> Artifact:
    artifact = loading.read(os.path.expanduser(member.model))
    if set(artifact.labels) != set(train.labels):
        raise InputError(
            f"the member {member.model} has the labels {listed(artifact.labels)},"
            f" not {listed(train.labels)}"
        )
    # A text that the training rows repeat is known to every member alike.
    if leaked := np.isin(
        np.setdiff1d(validation.fingerprints, train.fingerprints), artifact.seen
    ).sum():
        raise InputError(
            f"the member {member.model} was trained on {leaked:,} of the validation texts, which"
            " would flatter its weight; give other rows with --validation"
        )
    return artifact


def _trained(name: str, config: Config, parts: tuple[Examples, Examples], run: Run) -> Artifact:
    """A member that is finished waits among the ensemble's checkpoints."""
    blank, own = learning.blank(config, *parts), run.within(name)
    if isinstance(config, MgelConfig):
        raise InputError(f"the member {name} is an ensemble; train it first, and name its folder")

    def learn() -> checkpoints.Arrays:
        log.info("Training the member %s", name)
        artifact = learning.learn(blank, *parts, own)
        return {**artifact.arrays, "seen": artifact.seen}

    arrays = checkpoints.kept(run.within("checkpoints").within(name).folder, learn)
    checkpoints.remove(own.checkpoints)
    return replace(blank, seen=arrays.pop("seen"), arrays=arrays)


def _shares(
    config: MgelConfig, members: Mapping[str, Artifact], validation: Examples
) -> np.ndarray:
    """[members, labels]"""
    names, labels = list(members), validation.labels
    if not config.ensemble.search:
        return np.transpose([weighing.paper_weights(names, *config.ensemble.ratios)] * len(labels))
    models = map(loading.build, members.values())
    scores = np.stack([m.predict(validation.texts)[:, _columns(m, labels)] for m in models], axis=1)
    pairs = zip(scores.transpose(2, 0, 1), validation.targets.T, strict=True)
    return np.transpose([weighing.search(names, *pair) for pair in pairs])
