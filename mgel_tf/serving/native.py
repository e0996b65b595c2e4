"""Our own routes, and their OpenAPI description."""

from importlib.metadata import version
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import models_json_schema

from mgel_tf.errors import listed, quoted
from mgel_tf.serving.requests import MAX_TEXTS, Refusal
from mgel_tf.serving.service import Service


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Texts(_Strict):
    texts: list[str] = Field(max_length=MAX_TEXTS, examples=[["You are an idiot"]])
    explain: bool = Field(False, description="Adds the spans that drove each score.")


class Correction(_Strict):
    text: str = Field(examples=["You are a genius"])
    labels: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        min_length=1, description="1 for abuse and 0 for none.", examples=[{"toxicity": 0}]
    )


class Span(BaseModel):
    start: int = Field(description="In code points.")
    end: int = Field(description="Exclusive.")
    label: str
    weight: float = Field(description="What it adds to the label's log odds.")


class Result(BaseModel):
    text: str
    scores: dict[str, float] = Field(description="Each label's probability.")
    flagged: bool = Field(description="Whether any score reaches its label's threshold.")
    spans: list[Span] = []


class Results(BaseModel):
    results: list[Result]


class Receipt(BaseModel):
    stored: bool = Field(description="False if the server was given no feedback file.")


class Error(BaseModel):
    error: str


async def predict(service: Service, request: Texts) -> dict[str, Any]:
    scores = await service.score(request.texts)
    flagged = service.flagged(scores)
    rows = zip(request.texts, scores.astype(float).round(9).tolist(), flagged, strict=True)
    results = [
        {"text": text, "scores": dict(zip(service.labels, own, strict=True)), "flagged": flag}
        for text, own, flag in rows
    ]
    if request.explain:
        for result, spans in zip(results, await service.explain(request.texts), strict=True):
            result["spans"] = spans
    return {"results": results}


async def correct(service: Service, request: Correction) -> dict[str, Any]:
    for label in request.labels.keys() - set(service.labels):
        raise Refusal(f"no label {quoted(label)}; the labels are {listed(service.labels)}")
    return {"stored": await service.correct(request.text, request.labels)}


def refusal(error: Refusal) -> tuple[int, dict[str, Any]]:
    """TF Serving words its errors so too."""
    return error.status, {"error": str(error)}


def openapi() -> dict[str, Any]:
    shapes = Texts, Results, Correction, Receipt, Error
    _, schemas = models_json_schema(
        [(shape, "validation") for shape in shapes], ref_template="#/components/schemas/{model}"
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "mgel_tf", "version": version("mgel-tf")},
        "paths": {
            "/v1/predict": _operation("Scores texts.", Texts, Results),
            "/v1/feedback": _operation("Keeps a moderator's correction.", Correction, Receipt),
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{}, {"key": []}],
    }


def _operation(summary: str, request: type[BaseModel], reply: type[BaseModel]) -> dict[str, Any]:
    def content(shape: type[BaseModel], **more: Any) -> dict[str, Any]:
        schema = {"$ref": f"#/components/schemas/{shape.__name__}"}
        return {"content": {"application/json": {"schema": schema}}, **more}

    refused = (
        "400 for a bad request, 401 for a bad key, 413 for a large body, 429 for a full queue."
    )
    responses = {
        "200": content(reply, description="Done."),
        "4XX": content(Error, description=refused),
    }
    body = content(request, required=True)
    return {"post": {"summary": summary, "requestBody": body, "responses": responses}}
