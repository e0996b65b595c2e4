"""Our own routes, and their OpenAPI description."""

import math
from importlib.metadata import version
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import models_json_schema

from mgel_tf.errors import listed, quoted
from mgel_tf.evaluation.classes import with_class
from mgel_tf.moderation.corrections import for_labels
from mgel_tf.moderation.policy import Action, overall
from mgel_tf.serving.requests import MAX_TEXTS, Refusal
from mgel_tf.serving.service import NO_POLICY, Judged, Service, utf8_size

MAX_EXPLAINED_BYTES = 1 << 18


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Texts(_Strict):
    texts: list[str] = Field(max_length=MAX_TEXTS)
    explain: bool = Field(
        default=False,
        description="Adds the spans that drove each score. The texts may then have"
        f" {MAX_EXPLAINED_BYTES:,} bytes in all.",
    )


class Correction(_Strict):
    text: str
    labels: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        min_length=1, description="1 for abuse and 0 for none."
    )


class Undo(_Strict):
    text: str


class Span(BaseModel):
    start: int = Field(description="In code points.")
    end: int = Field(description="Exclusive.")
    label: str
    weight: float = Field(description="What it adds to the label's log odds.")


class Result(BaseModel):
    text: str
    scores: dict[str, float] = Field(description="Each label's probability.")
    flagged: bool = Field(description="Whether any score reaches its label's threshold.")
    likeliest: Annotated[str, Field(alias="class", description="From a model of classes.")] = ""
    action: Action = Field(default="allow", description="With a policy or a corrections file.")
    reason: str = Field(default="", description="Why it has that action.")
    correction: dict[str, float] = Field(
        default={}, description="The answers that stand for this text."
    )
    spans: list[Span] = []


class Results(BaseModel):
    results: list[Result]
    model: str
    version: str = Field(description="A hash of the model's weights and settings.")


class Receipt(BaseModel):
    stored: bool = Field(description="False if the server was given no file for corrections.")


class Undone(BaseModel):
    undone: bool = Field(description="False if the text had no correction.")


class Error(BaseModel):
    error: str


_SHOWN = Result(text="You are an idiot", scores={"toxicity": 0.98}, flagged=True)
_EXAMPLES: dict[type[BaseModel], BaseModel] = {
    type(example): example
    for example in (
        Texts(texts=[_SHOWN.text]),
        Results(results=[_SHOWN], model="my_model", version="3f9a1c07be42"),
        Correction(text="You are a genius", labels={"toxicity": 0}),
        Receipt(stored=True),
        Undo(text="You are a genius"),
        Undone(undone=True),
        Error(error="'texts': Field required"),
    )
}


async def predict(service: Service, request: Texts) -> dict[str, Any]:
    texts = request.texts
    if request.explain and (size := sum(map(utf8_size, texts))) > MAX_EXPLAINED_BYTES:
        raise Refusal(
            f"the texts have {size:,} bytes, past the limit of {MAX_EXPLAINED_BYTES:,} to explain;"
            " send fewer at a time"
        )
    judged = zip(texts, await service.judge(texts), strict=True)
    results = [{"text": text, **_row(service, own)} for text, own in judged]
    if request.explain:
        for result, spans in zip(results, await service.explain(texts), strict=True):
            result["spans"] = spans
    return {"results": results, "model": service.name, "version": service.version}


def _row(service: Service, judged: Judged) -> dict[str, Any]:
    row = with_class(judged.decision.as_row(service.labels), service.model.artifact.config.classes)
    if service.policy is NO_POLICY:
        del row["action"], row["reason"]
    if judged.correction:
        answers = zip(service.labels, for_labels(judged.correction, service.labels), strict=True)
        row["correction"] = {label: value for label, value in answers if not math.isnan(value)}
    return row


async def correct(service: Service, request: Correction) -> dict[str, Any]:
    for label in request.labels.keys() - set(service.labels):
        raise Refusal(f"no label {quoted(label)}; the labels are {listed(service.labels)}")
    return {"stored": await service.correct(request.text, request.labels)}


async def undo(service: Service, request: Undo) -> dict[str, Any]:
    return {"undone": await service.withdraw(request.text)}


def info(service: Service) -> dict[str, Any]:
    """For the pages. "overall" is the label that a plain "abusive" stands for."""
    return {
        "model": service.name,
        "version": service.version,
        "thresholds": [*zip(service.labels, service.model.thresholds, strict=True)],
        "overall": service.labels[overall(service.labels).argmax()],
        "feedback": service.policy.corrections is not None,
    }


def refusal(error: Refusal) -> tuple[int, dict[str, Any]]:
    """TF Serving words its errors so too."""
    return error.status, {"error": str(error)}


def openapi() -> dict[str, Any]:
    _, schemas = models_json_schema(
        [(shape, "validation") for shape in _EXAMPLES], ref_template="#/components/schemas/{model}"
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "mgel_tf", "version": version("mgel-tf")},
        "paths": {
            "/v1/predict": _operation("Scores texts.", Texts, Results),
            "/v1/feedback": _operation("Keeps a moderator's correction.", Correction, Receipt),
            "/v1/feedback/undo": _operation("Takes a text's last correction back.", Undo, Undone),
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
        example = _EXAMPLES[shape].model_dump(exclude_unset=True)
        return {"content": {"application/json": {"schema": schema, "example": example}}, **more}

    refused = (
        "400 for a bad request, 401 for a bad key, 413 for a large body, 429 for a full queue."
    )
    responses = {
        "200": content(reply, description="Done."),
        "4XX": content(Error, description=refused),
    }
    body = content(request, required=True)
    return {"post": {"summary": summary, "requestBody": body, "responses": responses}}
