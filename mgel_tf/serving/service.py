"""One model under one policy, as every protocol sees them. A reload makes a new service."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

from mgel_tf.errors import InputError
from mgel_tf.explain.explanations import Span
from mgel_tf.moderation import languages
from mgel_tf.moderation.corrections import Answers
from mgel_tf.moderation.policy import Decision, Policy
from mgel_tf.serving.lanes import LIMITS, Lanes, Work, cost
from mgel_tf.serving.metrics import Metrics
from mgel_tf.serving.requests import Refusal
from mgel_tf.text import Text, decode_all, encode_all

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier

log = logging.getLogger(__name__)

COMMENT_BYTES = 20_480  # Perspective's limit
NO_POLICY = Policy(languages=())
_EXPLAINING = 16  # a text is scored about so many times over
_writer = ThreadPoolExecutor(1)  # so that a slow disk holds no thread that replies need


class Judged(NamedTuple):
    decision: Decision
    correction: Answers | None
    unserved: str | None  # its language, if that is surely none of the model's


@dataclass(frozen=True, eq=False)
class Service:
    model: "Classifier"
    name: str
    version: str
    policy: Policy = NO_POLICY
    languages: Sequence[str] | None = None  # that a request may name. None for the model's
    lanes: Lanes = field(default_factory=Lanes)
    metrics: Metrics = field(default_factory=Metrics)
    least_cost: int = 0  # for the calls of a batch, which take the lane of the whole

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    @property
    def accepted(self) -> list[str]:
        """The languages that a request may name. Empty for any."""
        tags = self.model.languages if self.languages is None else self.languages
        return list(map(languages.code_of, tags))

    def warm_up(self) -> None:
        self.policy.warm_up()
        languages.detect("dies ist kein englischer Satz")  # loads the identifier
        self._judged(["a first text", "and a long one " * 100])
        self.model.warm_up()

    async def judge(self, texts: Sequence[Text], parts: Sequence[str] = ()) -> list[Judged]:
        """For the texts and then the `parts` of them, which the metrics do not count again."""
        found = await self._in_lane(self._judged, [*texts, *parts])
        counted = found[: len(texts)]
        self.metrics.count(self.labels, [own.decision for own in counted])
        for code in filter(None, (own.unserved for own in counted)):
            self.metrics.unserved.labels(code).inc()
        return found

    async def explain(self, texts: Sequence[str]) -> list[list[Span]]:
        return await self._in_lane(self._explained, texts, _EXPLAINING)

    async def correct(self, text: str, labels: Mapping[str, float]) -> bool:
        """Returns whether the correction was kept."""
        require_comment(text)
        if self.policy.corrections is None:
            return False
        await _written(self.policy.corrections.add, text, labels)
        return True

    async def withdraw(self, text: str) -> bool:
        """Returns whether the text had a correction to take back."""
        require_comment(text)
        corrections = self.policy.corrections
        return corrections is not None and await _written(corrections.withdraw, text)

    async def _in_lane(self, work: Work, texts: Sequence[Text], times: int = 1) -> list[Any]:
        large = sum(map(len, texts)) > LIMITS[-1]
        costs = await asyncio.to_thread(_costs, texts, times) if large else _costs(texts, times)
        return await self.lanes.for_cost(max(sum(costs), self.least_cost))(work, texts, costs)

    def _judged(self, texts: list[Text]) -> list[Judged]:
        decisions, corrections = self.policy.decide(self.model, texts), self.policy.corrections
        answers = repeat(None) if corrections is None else corrections.look_up(decode_all(texts))
        unserved = languages.unserved(texts, self.model.languages)
        return list(map(Judged, decisions, answers, unserved))

    def _explained(self, texts: list[Text]) -> list[list[Span]]:
        return self.model.explain(self.policy.to_score(texts))


def require_comment(text: str) -> None:
    if not text:
        raise Refusal("Comment must be non-empty.", cause="COMMENT_EMPTY")
    if (size := utf8_size(text)) > COMMENT_BYTES:
        message = f"Comment text has {size} bytes, past the limit of {COMMENT_BYTES}."
        raise Refusal(message, cause="COMMENT_TOO_LONG")


def utf8_size(text: Text) -> int:
    return len(text.encode(errors="surrogatepass") if isinstance(text, str) else text)


def _costs(texts: Sequence[Text], times: int) -> list[int]:
    try:
        return [times * cost(text) for text in encode_all(texts)]
    except InputError as error:
        raise Refusal(str(error)) from error


async def _written(change: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return await asyncio.wrap_future(_writer.submit(change, *arguments))
    except (OSError, InputError) as error:
        log.error("cannot write the corrections: %s", error)
        raise Refusal("the corrections could not be written; send it again", 503) from error
