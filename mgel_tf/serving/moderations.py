"""OpenAI's `/v1/moderations`."""

import secrets
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from mgel_tf.data.readers.columns import label_named
from mgel_tf.serving.requests import MAX_TEXTS, Refusal
from mgel_tf.serving.service import Service

CATEGORIES = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit"),
    *("illicit/violent", "self-harm", "self-harm/instructions", "self-harm/intent", "sexual"),
    *("sexual/minors", "violence", "violence/graphic"),
)
_FAIL_FAST = Field(fail_fast=True)  # or each item would be an error in each form


class _Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""


class Moderation(BaseModel):
    input: str | Annotated[list[str], _FAIL_FAST] | Annotated[list[_Part], _FAIL_FAST]


async def moderate(service: Service, request: Moderation) -> dict[str, Any]:
    given: Sequence[str | _Part] = (
        [request.input] if isinstance(request.input, str) else request.input
    )
    if not 1 <= len(given) <= MAX_TEXTS:
        raise Refusal(f"'input' must have 1 to {MAX_TEXTS:,} items")
    if any(isinstance(item, _Part) and item.type != "text" for item in given):
        raise Refusal("only text is scored; leave the images out")
    texts = [item if isinstance(item, str) else item.text for item in given]
    decisions = [own.decision for own in await service.judge(texts)]
    grounds = np.array([own.grounds for own in decisions])
    # No score tells of a blocked word, and some clients read only scores.
    scores = np.array([own.scores for own in decisions]) * ~service.model.artifact.benign
    scores[grounds & np.array([[own.rule == "block"] for own in decisions])] = 1
    if isinstance(given[0], _Part):  # the parts of one post
        scores, grounds = (own.max(axis=0, keepdims=True) for own in (scores, grounds))
    values, flags = (_by_category(service.labels, own) for own in (scores, grounds))
    results = [
        {
            "flagged": any(own[row] for own in flags.values()),
            "categories": {c: c in flags and flags[c][row] for c in CATEGORIES},
            "category_scores": {c: values[c][row] if c in values else 0.0 for c in CATEGORIES},
            "category_applied_input_types": {c: ["text"] * (c in values) for c in CATEGORIES},
        }
        for row in range(len(scores))
    ]
    model = f"{service.name}@{service.version}"
    return {"id": f"modr-{secrets.token_hex(16)}", "model": model, "results": results}


def refusal(error: Refusal) -> tuple[int, dict[str, Any]]:
    kind = "rate_limit_error" if error.status == 429 else "invalid_request_error"
    code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(error.status)
    whole = {"message": str(error), "type": kind, "param": None, "code": code}
    return error.status, {"error": whole}


def _by_category(labels: Sequence[str], values: np.ndarray) -> dict[str, list[Any]]:
    """Scores or flags [texts, labels], for each category that the labels speak for."""
    kinds = [label_named(label, ["identity_attack", "threat"]) for label in labels]
    found = {
        category: values[:, [own == kind for own in kinds]].max(axis=1)
        for category, kind in (
            ("harassment", None),
            ("hate", "identity_attack"),
            ("violence", "threat"),
        )
        if kind in kinds
    }
    for category in {"harassment", "hate"} & found.keys() if "violence" in found else ():
        found[f"{category}/threatening"] = np.minimum(found[category], found["violence"])
    return {category: own.tolist() for category, own in found.items()}
