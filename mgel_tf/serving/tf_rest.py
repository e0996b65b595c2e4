"""TF Serving's REST routes for prediction and status."""

import asyncio
import base64
from itertools import compress
from typing import Any, Literal

from pydantic import BaseModel

from mgel_tf.errors import InputError
from mgel_tf.serving.requests import MAX_TEXTS, Refusal
from mgel_tf.serving.service import Service
from mgel_tf.text import Text, to_utf8

_OUTPUTS = "scores", "flagged", "refused"
_FINE = {"error_code": "OK", "error_message": ""}
STATUS = {"model_version_status": [{"version": "1", "state": "AVAILABLE", "status": _FINE}]}


class Prediction(BaseModel):
    signature_name: Literal["serving_default", ""] = ""
    instances: Any = None
    inputs: Any = None


async def predict(service: Service, request: Prediction) -> dict[str, Any]:
    if (request.instances is None) == (request.inputs is None):
        raise Refusal("give one of 'instances' and 'inputs'")
    items = _unnamed(request.inputs) if request.instances is None else request.instances
    if not isinstance(items, list) or len(items) > MAX_TEXTS:
        raise Refusal(f"give a list of at most {MAX_TEXTS:,} texts")
    texts = [_text(_unnamed(item)) for item in items]
    fits = await asyncio.to_thread(list, map(_fits, texts))
    decisions = (own.decision for own in await service.judge(list(compress(texts, fits))))
    refused = [1.0] * len(service.labels), True, True  # as an export answers
    rows = [
        ((own := next(decisions)).scores.tolist(), own.flagged, False) if fit else refused
        for fit in fits
    ]
    if request.instances is None:
        return {"outputs": {name: [row[n] for row in rows] for n, name in enumerate(_OUTPUTS)}}
    return {"predictions": [dict(zip(_OUTPUTS, row, strict=True)) for row in rows]}


def _fits(text: Text) -> bool:
    try:
        to_utf8(text)
    except InputError:
        return False
    return True


def _unnamed(value: Any) -> Any:
    return value.get("text", value) if isinstance(value, dict) else value


def _text(item: Any) -> Text:
    try:
        return item if isinstance(item, str) else base64.b64decode(item["b64"], validate=True)
    except (TypeError, KeyError, ValueError) as error:
        raise Refusal('a text must be a string, or {"b64": ...}') from error
