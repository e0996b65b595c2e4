"""The Perspective API's `comments:analyze` and `comments:suggestscore`."""

import asyncio
import math
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from mgel_tf.data.readers.columns import fold, label_named
from mgel_tf.errors import listed, quoted
from mgel_tf.moderation import languages
from mgel_tf.serving.attribute_scores import attribute_scores
from mgel_tf.serving.requests import Refusal
from mgel_tf.serving.service import Service, require_comment

PRODUCTION = ("TOXICITY", "SEVERE_TOXICITY", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT")
# Perspective's experimental, New York Times and bridging attributes.
_OTHERS = (
    *("SEXUALLY_EXPLICIT", "FLIRTATION", "TOXICITY_FAST", "ATTACK_ON_AUTHOR"),
    *("ATTACK_ON_COMMENTER", "INCOHERENT", "INFLAMMATORY", "LIKELY_TO_REJECT", "OBSCENE", "SPAM"),
    *("UNSUBSTANTIAL", "AFFINITY", "COMPASSION", "CURIOSITY", "NUANCE", "PERSONAL_STORY"),
    *("REASONING", "RESPECT"),
)
_SUFFIX = re.compile(r"(_EXPERIMENTAL)?(@\d{1,9})?\Z")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。！？\n]\s*")
_MOST_NAMES = 32
_MOST_SPANS = 3072  # for all of a request's attributes together
_STATUSES = {403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED", 499: "CANCELLED"}
_STATUSES |= {503: "UNAVAILABLE"}


class _Message(BaseModel):
    """As in Google's parsers, a name may be in snake case, and null is as good as absent."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value is not None}
        return {} if given in (None, []) else given  # PHP writes an empty object as []


class _Comment(_Message):
    text: str = ""
    type: Literal["PLAIN_TEXT", "HTML", "TEXT_TYPE_UNSPECIFIED"] = "PLAIN_TEXT"


class _Wanted(_Message):
    score_type: Literal["PROBABILITY", "SCORE_TYPE_UNSPECIFIED"] = "PROBABILITY"
    score_threshold: float = 0


class _Score(_Message):
    value: float = Field(0, ge=0, le=1)


class _Suggested(_Message):
    summary_score: _Score


class _About(_Message):
    comment: _Comment = _Comment()
    languages: list[str] = Field([], max_length=_MOST_NAMES)
    client_token: str = ""
    do_not_store: bool = False


class Analysis(_About):
    requested_attributes: dict[str, _Wanted] = Field({}, max_length=_MOST_NAMES)
    span_annotations: bool = False
    drop_unsupported_attributes: bool = False


class Suggestion(_About):
    attribute_scores: dict[str, _Suggested] = Field(min_length=1, max_length=_MOST_NAMES)


def label_for(attribute: str, labels: Sequence[str]) -> str | None:
    """The label of that name. A model without "toxicity" answers it with its first label."""
    name = _SUFFIX.sub("", attribute)
    own = next((label for label in labels if label_named(label, [fold(name)])), None)
    return own or (labels[0] if name == "TOXICITY" else None)


async def analyze(service: Service, request: Analysis) -> dict[str, Any]:
    text = request.comment.text
    require_comment(text)
    detected = await asyncio.to_thread(_detected, service, request)
    labels = _answerable(service, request, detected)
    most = _MOST_SPANS // max(len(labels), len(PRODUCTION))
    pieces = _sentences(text, most) if request.span_annotations else [text]
    judged = await service.judge([text], pieces if len(pieces) > 1 else [])
    scores = attribute_scores(service, judged, labels.values())
    units = (len(piece.encode("utf-16-le", "surrogatepass")) // 2 for piece in pieces)
    bounds, answers = list(pairwise(accumulate(units, initial=0))), {}
    for name, label in labels.items():
        own = scores[:, service.labels.index(label)]
        if answer := _answer(own, bounds, request.requested_attributes[name].score_threshold):
            answers[name] = answer
    used = request.languages or detected
    return {"attributeScores": answers, "languages": used, **_echo(request, detected)}


async def suggest(service: Service, request: Suggestion) -> dict[str, Any]:
    require_comment(request.comment.text)
    labels = {
        _label(service, name): score.summary_score.value
        for name, score in request.attribute_scores.items()
    }
    if not request.do_not_store:
        await service.correct(request.comment.text, labels)
    detected = await asyncio.to_thread(_detected, service, request)
    return {"requestedLanguages": request.languages, **_echo(request, detected)}


def refusal(error: Refusal) -> tuple[int, dict[str, Any]]:
    status = error.status if error.status in _STATUSES else 400
    if error.status in (401, 429):
        detail = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": error.cause}
    else:
        kind = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"
        detail = {"@type": kind, "errorType": error.cause, **error.details}
    name = _STATUSES.get(status, "INVALID_ARGUMENT")
    whole = {"code": status, "message": str(error), "status": name, "details": [detail]}
    return status, {"error": whole}


def _label(service: Service, attribute: str) -> str:
    if label := label_for(attribute, service.labels):
        return label
    raise Refusal(
        f"Unknown attribute {quoted(attribute)}; this model has {listed(service.labels)}."
    )


def _answerable(service: Service, request: Analysis, detected: list[str]) -> dict[str, str]:
    """The label for each attribute. Only a language that is named is refused, never one detected.

    One of Perspective's that we lack is left out, since an error would cost a client the others.
    """
    names = list(request.requested_attributes)
    if not names:
        raise Refusal("No attribute was requested.", cause="NO_REQUESTED_ATTRIBUTES")
    named = set(map(languages.code_of, request.languages))
    foreign = named and service.accepted and named.isdisjoint(service.accepted)
    for name in [name for name in names if not label_for(name, service.labels)]:
        if (plain := _SUFFIX.sub("", name)) in (*PRODUCTION, *_OTHERS):
            service.metrics.left_out.labels(plain).inc()
            names.remove(name)
    if request.drop_unsupported_attributes:
        names = [name for name in names if label_for(name, service.labels) and not foreign]
    labels = {name: _label(service, name) for name in names}
    if foreign and names:
        asked = request.languages
        facts = {"attribute": names[0], "detectedLanguages": detected, "requestedLanguages": asked}
        raise Refusal(
            f"Attribute {names[0]} does not support request languages: {', '.join(asked)}",
            cause="LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
            languageNotSupportedByAttributeError=facts,
        )
    return labels


def _detected(service: Service, request: _About) -> list[str]:
    """The text's language. When that is unsure, those requested, or else the model's first."""
    ours = [*service.accepted, *service.model.languages]
    expected = set(map(languages.code_of, request.languages or ours))
    code = languages.detect(request.comment.text, expected)
    return [code] if code else request.languages or [*ours, "en"][:1]


def _echo(request: _About, detected: list[str]) -> dict[str, Any]:
    token = {"clientToken": request.client_token} if request.client_token else {}
    return {"detectedLanguages": detected, **token}


def _sentences(text: str, most: int) -> list[str]:
    """Neighbours are joined where there would be more than `most`."""
    starts = sorted({0, *(end.end() for end in _SENTENCE_END.finditer(text))} - {len(text)})
    cuts = [*starts[:: math.ceil(len(starts) / most)], len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def _answer(scores: np.ndarray, bounds: list[tuple[int, int]], least: float) -> dict[str, Any]:
    """`scores` has the whole text's first and the spans' last. One under `least` is left out."""
    shown = [{"value": round(value, 8), "type": "PROBABILITY"} for value in scores.tolist()]
    spans = [
        {"begin": begin, "end": end, "score": score}
        for (begin, end), score in zip(bounds, shown[-len(bounds) :], strict=True)
        if score["value"] >= least
    ]
    summary = {"summaryScore": shown[0]} if shown[0]["value"] >= least else {}
    return {"spanScores": spans, **summary} if spans or summary else {}
