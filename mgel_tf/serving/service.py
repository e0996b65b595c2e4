"""The model as every protocol sees it."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mgel_tf.errors import InputError
from mgel_tf.evaluation import flagging
from mgel_tf.explain.explanations import Span
from mgel_tf.serving.feedback import Feedback
from mgel_tf.serving.lanes import Lane, cost
from mgel_tf.serving.requests import Refusal
from mgel_tf.text import Text, encode_all

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier

log = logging.getLogger(__name__)

COMMENT_BYTES = 20_480  # Perspective's limit
_SHORT = 2048  # a request that costs more has a lane of its own, so that it holds up no short one


class Service:
    def __init__(
        self,
        model: "Classifier",
        feedback: Feedback | None = None,
        languages: Sequence[str] = (),
        most_waiting: int = 1000,
    ) -> None:
        self.labels, self.thresholds = model.labels, model.thresholds
        self.scales, self.feedback, self.languages = model.artifact.scales, feedback, languages
        self._scoring = [Lane(model.predict, most_waiting) for _ in ("short", "long")]
        self._explaining = [Lane(model.explain, most_waiting) for _ in ("short", "long")]
        model.predict(["a first text", "and a long one " * 100])
        model.warm_up()

    @property
    def waiting(self) -> int:
        return sum(map(len, self._scoring + self._explaining))

    async def score(self, texts: Sequence[Text]) -> np.ndarray:
        """float32 [texts, labels]"""
        try:
            encoded = encode_all(texts)
        except InputError as error:
            raise Refusal(str(error)) from error
        return np.asarray(await self._scoring[cost(encoded) > _SHORT](encoded))

    async def explain(self, texts: Sequence[str]) -> Sequence[list[Span]]:
        """For texts that `score` has accepted."""
        return await self._explaining[cost(texts) > _SHORT](texts)

    def reached(self, scores: np.ndarray) -> np.ndarray:
        """Whether each score reaches its label's threshold."""
        return flagging.reached(scores, self.thresholds)

    def flagged(self, scores: np.ndarray) -> list[bool]:
        return list(map(any, self.reached(scores).tolist()))

    async def correct(self, text: str, labels: Mapping[str, float]) -> bool:
        """Returns whether the correction was kept."""
        require_comment(text)
        if not self.feedback:
            return False
        try:
            await asyncio.to_thread(self.feedback.add, text, labels)
        except OSError as error:
            log.error("cannot keep a correction: %s", error)
            raise Refusal("the correction could not be kept; send it again", 503) from error
        return True


def require_comment(text: str) -> None:
    if not text:
        raise Refusal("Comment must be non-empty.", cause="COMMENT_EMPTY")
    if (size := len(text.encode(errors="surrogatepass"))) > COMMENT_BYTES:
        message = f"Comment text has {size} bytes, past the limit of {COMMENT_BYTES}."
        raise Refusal(message, cause="COMMENT_TOO_LONG")
