"""The routes of every protocol, as one ASGI application."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import prometheus_client as prometheus
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from mgel_tf.formatting import to_json
from mgel_tf.serving import access, google_clients, moderations, native, perspective, tf_rest
from mgel_tf.serving.requests import Refusal, parse, read
from mgel_tf.serving.service import Service

Reply = tuple[int, dict[str, Any]]
_FILES = {"/": "page.html", "/docs": "docs.html"} | {
    f"/{name}": name for name in ("page.js", "docs.js", "style.css")
}
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
_MODEL_PATHS = [f"/v1/models/{{name}}{end}" for end in ("", "/versions/1", "/labels/{label}")]


class Endpoint(NamedTuple):
    shape: type[BaseModel]
    answer: Callable[[Service, Any], Awaitable[dict[str, Any]]]
    refusal: Callable[[Refusal], Reply]
    writes: bool = False


_BATCHABLE = {
    "/v1alpha1/comments:analyze": Endpoint(
        perspective.Analysis, perspective.analyze, perspective.refusal
    ),
    "/v1alpha1/comments:suggestscore": Endpoint(
        perspective.Suggestion, perspective.suggest, perspective.refusal, writes=True
    ),
}
_ENDPOINTS = {
    **_BATCHABLE,
    "/v1/predict": Endpoint(native.Texts, native.predict, native.refusal),
    "/v1/feedback": Endpoint(native.Correction, native.correct, native.refusal, writes=True),
    "/v1/moderations": Endpoint(moderations.Moderation, moderations.moderate, moderations.refusal),
    **{
        f"{path}:predict": Endpoint(tf_rest.Prediction, tf_rest.predict, native.refusal)
        for path in _MODEL_PATHS
    },
}


class App(Starlette):
    def __init__(self, service: Service, keys: Collection[str] = ()) -> None:
        self._service, self._keys, self._registry = service, keys, prometheus.CollectorRegistry()
        self._seconds = prometheus.Histogram(
            "mgel_request_seconds", "Time to answer", ["route", "status"], registry=self._registry
        )
        waiting = prometheus.Gauge("mgel_waiting", "Requests in the queue", registry=self._registry)
        waiting.set_function(lambda: service.waiting)
        prometheus.ProcessCollector(registry=self._registry)
        thresholds = [*zip(service.labels, service.thresholds, strict=True)]
        facts = {
            **{path: {"status": "ok"} for path in ("/healthz", "/readyz")},
            **dict.fromkeys(_MODEL_PATHS, tf_rest.STATUS),
            "/openapi.json": native.openapi(),
            "/v1/info": {"thresholds": thresholds, "feedback": bool(service.feedback)},
        }
        routes = [
            *(Route(p, functools.partial(self._post, p), methods=["POST"]) for p in _ENDPOINTS),
            *(Route(path, _fixed(to_json(value))) for path, value in facts.items()),
            *(Route(path, _file(name)) for path, name in _FILES.items()),
            Route("/batch", self._batch, methods=["POST"]),
            Route("/$discovery/rest", _discovery),
            Route("/metrics", self._metrics),
        ]
        super().__init__(routes=routes)

    async def _post(self, path: str, request: Request) -> Response:
        return _json(*await self._answer(path, request, request.query_params))

    async def _answer(
        self, path: str, request: Request, query: Mapping[str, str], body: bytes | None = None
    ) -> Reply:
        endpoint, start = _ENDPOINTS[path], time.monotonic()
        try:
            access.require_key(self._keys, query, request.headers)
            if endpoint.writes:
                access.require_own_page(self._keys, request.headers)
            given = parse(await read(request) if body is None else body, endpoint.shape)
            reply = 200, await endpoint.answer(self._service, given)
        except Refusal as error:
            reply = endpoint.refusal(error)
        self._seconds.labels(path, reply[0]).observe(time.monotonic() - start)
        return reply

    async def _batch(self, request: Request) -> Response:
        async def answer(call: google_clients.Call) -> Reply:
            if call.path not in _BATCHABLE:
                return perspective.refusal(
                    Refusal(f"a call must POST to {' or '.join(_BATCHABLE)}")
                )
            query = {**request.query_params, **call.query}
            return await self._answer(call.path, request, query, call.body)

        try:
            calls = google_clients.calls_in(
                request.headers.get("content-type", ""), await read(request)
            )
        except Refusal as error:
            return _json(*perspective.refusal(error))
        replies = await asyncio.gather(*map(answer, calls))
        kind, body = google_clients.joined(zip(calls, replies, strict=True))
        return Response(body, media_type=kind)

    async def _metrics(self, _: Request) -> Response:
        text = prometheus.generate_latest(self._registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)


async def _discovery(request: Request) -> Response:
    return _json(200, google_clients.discovery(str(request.base_url)))


def _json(status: int, reply: Any) -> Response:
    headers = {"Retry-After": "1"} if status == 429 else None
    return Response(to_json(reply), status, headers, "application/json")


def _file(name: str) -> Callable[[Request], Awaitable[Response]]:
    path = Path(__file__).with_name("pages") / name
    return _fixed(path.read_text("utf-8"), _TYPES[path.suffix])


def _fixed(text: str, kind: str = "application/json") -> Callable[[Request], Awaitable[Response]]:
    async def send(_: Request) -> Response:
        return Response(text, headers=_POLICY, media_type=kind)

    return send
