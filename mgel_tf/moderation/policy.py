"""A community's rules, which turn a model's scores into actions: allow, review or hide.

The first rule that applies decides: a correction, a blocked word, another language, a level to
hide from, a level to review from. A policy that names no languages takes the model's, and those
yield to a level to hide from.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from mgel_tf.data.readers.columns import label_named
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.evaluation import flagging
from mgel_tf.evaluation.flagging import ACTIONS, Action
from mgel_tf.moderation import languages
from mgel_tf.moderation.block_list import BlockList
from mgel_tf.moderation.corrections import Answers, Corrections, for_labels, is_overall
from mgel_tf.moderation.phrases import AllowList
from mgel_tf.text import Text, as_list, decode_all

Rule = Literal["correction", "block", "language", "level", "threshold"]


class Model(Protocol):
    """A `Classifier`, its artifact, or anything else that has these."""

    @property
    def labels(self) -> Sequence[str]: ...
    @property
    def thresholds(self) -> Sequence[float]: ...
    @property
    def languages(self) -> Sequence[str]: ...


class Level(NamedTuple):
    score: float
    place: str = "the policy"  # where it was written, for a message


class Decision(NamedTuple):
    action: Action
    reason: str
    rule: Rule  # "threshold" is the model's own, for a policy that has no levels
    scores: np.ndarray  # float32 [labels], without the allowed words, and with a correction's
    flagged: bool  # whether a score reaches the model's threshold, or the text is hidden outright
    grounds: np.ndarray  # bool [labels]: which labels the action stands on. None, for "allow"

    def as_row(self, labels: Sequence[str]) -> dict[str, Any]:
        scores = dict(zip(labels, self.scores.astype(float).round(9).tolist(), strict=True))
        said = {"action": self.action, "reason": self.reason}
        return {"scores": scores, "flagged": self.flagged, **said}


@dataclass(frozen=True)
class Policy:
    """Get one from `mgel_tf.load_policy`. It may be shared between threads, and pickled."""

    allow: AllowList = AllowList(())
    block: BlockList = BlockList(())
    languages: tuple[str, ...] | None = None  # None for the model's, and empty for any
    corrections: Corrections | None = None
    review: Mapping[str, Level] = field(default_factory=dict)
    hide: Mapping[str, Level] = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | os.PathLike[str], model: Model | None = None) -> "Policy":
        """Refuses a wrong file by its line. With `model`, a label that it lacks is wrong too."""
        from mgel_tf.moderation.policy_file import read_policy

        policy = read_policy(path)
        if model:
            policy.levels(model)
        return policy

    def levels(self, model: Model) -> tuple[list[float], list[float]]:
        """Each label's score to review from, and to hide from. 1 is never.

        A policy without any level sends what the model flags to review.
        """
        review, hide = (_by_label(own, model.labels) for own in (self.review, self.hide))
        return review if self.review or self.hide else list(model.thresholds), hide

    def decide(self, model: Any, texts: Iterable[Text]) -> list[Decision]:
        """Scores the texts with a `Classifier`, and judges them."""
        texts = texts if hasattr(texts, "__len__") else list(texts)
        return self.judge(model, texts, model.predict(self.to_score(texts)))

    def to_score(self, texts: Iterable[Text]) -> list[Text]:
        """What a model is to score and explain: each text, with blanks for its allowed words."""
        texts = texts if hasattr(texts, "__len__") else list(texts)
        plain = decode_all(texts)
        blanked = map(self.allow.blanked, plain)
        rows = zip(as_list(texts), plain, blanked, strict=True)
        return [given if new is old else new for given, old, new in rows]

    def judge(self, model: Model, texts: Iterable[Text], scores: np.ndarray) -> list[Decision]:
        """For the original texts, and the scores [texts, labels] of `to_score(texts)`."""
        plain, scores = decode_all(texts), np.array(scores, np.float32)
        answers = self.corrections.look_up(plain) if self.corrections is not None else []
        corrected = {row: own for row, own in enumerate(answers) if own}
        for row, own in corrected.items():
            given = np.array(for_labels(own, model.labels))
            scores[row] = np.where(np.isnan(given), scores[row], given)
        decisions = self._by_levels(model, scores)
        own_key = self.languages
        served = tuple(map(languages.code_of, model.languages)) if own_key is None else own_key
        for row, text in enumerate(plain):
            ruled = row in corrected and _corrected(decisions[row], corrected[row], model.labels)
            decisions[row] = ruled or self._by_text(decisions[row], text, model.labels, served)
        return decisions

    def warm_up(self) -> None:
        """Builds the tables now, which the first texts would otherwise wait for."""
        for text in ("a f1rst téxt, s p e l t out", "dies ist kein englischer Satz"):
            self.block.find(text)
            if self.languages:
                languages.foreign(text, self.languages)

    def _by_levels(self, model: Model, scores: np.ndarray) -> list[Decision]:
        review, hide = self.levels(model)
        doubtful, bad = (flagging.reached(scores, own) for own in (review, hide))
        hidden = flagging.flagged(scores, hide)
        grounds = np.where(hidden[:, None], bad, doubtful)
        worst = np.where(grounds, scores, -1).argmax(axis=1).tolist()
        ranks = np.where(hidden, 2, grounds.any(axis=1)).tolist()
        flagged = flagging.flagged(scores, model.thresholds).tolist()
        rule: Rule = "level" if self.review or self.hide else "threshold"
        decisions = []
        for rank, label, own, flag, why in zip(ranks, worst, scores, flagged, grounds, strict=True):
            reason = f"no score reaches a {rule}"
            if rank:
                level = (review, hide)[rank - 1][label]
                reason = f"{model.labels[label]} {own[label]:.3f} reaches the {rule} {level:.3g}"
            decisions.append(Decision(ACTIONS[rank], reason, rule, own, flag, why))
        return decisions

    def _by_text(
        self, scored: Decision, text: str, labels: Sequence[str], served: Sequence[str]
    ) -> Decision:
        # Blanks would let the words on both sides of an allowed one pass for a blocked phrase.
        if self.block.words and (word := self.block.find(self.allow.blanked(text, ";"))):
            reason, grounds = f"blocked word {quoted(word)}", overall(labels)
            return Decision("hide", reason, "block", scored.scores, True, grounds)
        if self.languages is None and scored.action == "hide":
            return scored
        if served and (code := languages.foreign(self.allow.blanked(text), served)):
            reason = f"language {quoted(code)} is not among {listed(served)}"
            return Decision("review", reason, "language", *scored[3:5], overall(labels))
        return scored


def overall(labels: Sequence[str]) -> np.ndarray:
    """Marks the label that speaks for a whole text: toxicity, or else the first. bool [labels]"""
    return np.arange(len(labels)) == np.argmax([is_overall(label) for label in labels])


def _corrected(scored: Decision, answers: Answers, labels: Sequence[str]) -> Decision | None:
    """None if the answers leave a label open, such as a lone "no threat"."""
    given = np.array(for_labels(answers, labels))
    if (confirmed := given >= 0.5).any():
        names = ", ".join(label for label, yes in zip(labels, confirmed, strict=True) if yes)
        return Decision("hide", f"corrected: {names}", "correction", scored.scores, True, confirmed)
    if np.isnan(given).any():
        return None
    return Decision(
        "allow", "corrected: not abusive", "correction", scored.scores, False, confirmed
    )


def _by_label(levels: Mapping[str, Level], labels: Sequence[str]) -> list[float]:
    found: dict[str, float] = {}
    for name, level in levels.items():
        if not (label := label_named(name, labels)):
            raise InputError(
                f"{level.place}: the model has no label {quoted(name)}; it has {listed(labels)}"
            )
        if label in found:
            raise InputError(f"{level.place}: {quoted(label)} has a level already; keep one")
        found[label] = level.score
    return [found.get(label, flagging.NEVER) for label in labels]
