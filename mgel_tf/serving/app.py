"""The routes of every protocol, as one ASGI application."""

import asyncio
import dataclasses
import functools
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from mgel_tf.formatting import to_json
from mgel_tf.serving import (
    access,
    google_clients,
    moderations,
    native,
    perspective,
    tf_rest,
    uploads,
)
from mgel_tf.serving.bodies import Bodies, require_within, while_connected
from mgel_tf.serving.google_clients import Call
from mgel_tf.serving.requests import MAX_BODY_BYTES, Refusal, parse
from mgel_tf.serving.service import Service

Reply = tuple[int, dict[str, Any]]
Wording = Callable[[Refusal], Reply]
Handler = Callable[[Service, Request], Awaitable[Response]]
_PAGES = Path(__file__).with_name("pages")
_FILES = {"/": "page.html", "/review": "review.html", "/docs": "docs.html"} | {
    f"/{path.name}": path.name for path in _PAGES.iterdir() if path.suffix in (".js", ".css")
}
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
_MODEL_PATHS = [f"/v1/models/{{name}}{end}" for end in ("", "/versions/1", "/labels/{label}")]
_BODIES_BYTES, _KEYLESS_BYTES = 32 << 20, 8 << 20
_INLINE_BYTES = 2048  # the reply to a larger body is written in a thread
_CALLS_AT_ONCE = 16


class Endpoint(NamedTuple):
    shape: type[BaseModel]
    answer: Callable[[Service, Any], Awaitable[dict[str, Any]]]
    refusal: Wording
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
    "/v1/feedback/undo": Endpoint(native.Undo, native.undo, native.refusal, writes=True),
    "/v1/moderations": Endpoint(moderations.Moderation, moderations.moderate, moderations.refusal),
    **{
        f"{path}:predict": Endpoint(tf_rest.Prediction, tf_rest.predict, native.refusal)
        for path in _MODEL_PATHS
    },
}


class App(Starlette):
    def __init__(self, service: Service, keys: Collection[str] = ()) -> None:
        self._keys = keys
        self._bodies, self._keyless = Bodies(_BODIES_BYTES), Bodies(_KEYLESS_BYTES)
        self.switch_to(service)
        facts = {
            **{path: {"status": "ok"} for path in ("/healthz", "/readyz")},
            **dict.fromkeys(_MODEL_PATHS, tf_rest.STATUS),
            "/openapi.json": native.openapi(),
        }
        routes = [
            *(
                self._post(path, functools.partial(self._single, endpoint), endpoint.refusal)
                for path, endpoint in _ENDPOINTS.items()
            ),
            self._post("/batch", self._batch, perspective.refusal),
            self._post("/v1/comments", self._comments, native.refusal),
            *(Route(path, _fixed(to_json(value))) for path, value in facts.items()),
            *(Route(path, _file(name)) for path, name in _FILES.items()),
            Route("/$discovery/rest", _discovery),
            Route("/v1/info", self._info),
            Route("/metrics", self._metrics),
        ]
        super().__init__(routes=routes)

    def switch_to(self, service: Service) -> None:
        """A request that has begun stays with its own service."""
        self.service = service
        service.metrics.describe(
            service.name, service.version, service.labels, service.lanes.waiting
        )

    def _post(self, path: str, handler: Handler, wording: Wording) -> Route:
        async def respond(request: Request) -> Response:
            service, start = self.service, time.monotonic()
            try:
                response = await handler(service, request)
            except Refusal as error:
                response = _json(*wording(error))
            response.headers["X-Model"] = quote(service.name, "/:@", errors="replace")
            response.headers["X-Model-Version"] = service.version
            seconds = service.metrics.seconds.labels(path, response.status_code)
            seconds.observe(time.monotonic() - start)
            return response

        return Route(path, respond, methods=["POST"])

    async def _single(self, endpoint: Endpoint, service: Service, request: Request) -> Response:
        self._admit(request.query_params, request.headers, endpoint.writes)
        body = await self._read(request, MAX_BODY_BYTES)
        with self._bodies.holding(body):
            work = endpoint.answer(service, parse(body, endpoint.shape))
            # A correction is kept even if its sender does not wait for the receipt.
            reply = await (work if endpoint.writes else while_connected(request, work))
            if len(body) > _INLINE_BYTES:
                return await asyncio.to_thread(_json, 200, reply)
        return _json(200, reply)

    async def _comments(self, _: Service, request: Request) -> Response:
        self._admit(request.query_params, request.headers, own_page=True)
        body = await self._read(request, uploads.MAX_FILE_BYTES)
        with self._bodies.holding(body):
            reply = await while_connected(request, uploads.comments(body, request.query_params))
            return await asyncio.to_thread(_json, 200, reply)

    async def _batch(self, service: Service, request: Request) -> Response:
        body, budget = await self._read_batch(request)
        with budget.holding(body):
            kind = request.headers.get("content-type", "")
            calls = await asyncio.to_thread(google_clients.calls_in, kind, body)
            whole = dataclasses.replace(service, least_cost=sum(len(call.body) for call in calls))
            turns = asyncio.Semaphore(_CALLS_AT_ONCE)

            async def answer(call: Call) -> bytes:
                async with turns:
                    reply = await self._call(whole, request, call)
                    return await asyncio.to_thread(google_clients.part, call, *reply)

            parts = await while_connected(request, asyncio.gather(*map(answer, calls)))
            kind, joined = await asyncio.to_thread(google_clients.joined, parts)
        return Response(joined, media_type=kind)

    async def _call(self, service: Service, request: Request, call: Call) -> Reply:
        if not (endpoint := _BATCHABLE.get(call.path)):
            return perspective.refusal(Refusal(f"a call must POST to {' or '.join(_BATCHABLE)}"))
        start = time.monotonic()
        try:
            self._admit({**request.query_params, **call.query}, request.headers, endpoint.writes)
            reply = 200, await endpoint.answer(service, parse(call.body, endpoint.shape))
        except Refusal as error:
            reply = endpoint.refusal(error)
        service.metrics.seconds.labels(call.path, reply[0]).observe(time.monotonic() - start)
        return reply

    def _admit(self, query: Mapping[str, str], headers: Mapping[str, str], own_page: bool) -> None:
        access.require_key(self._keys, query, headers)
        if own_page:
            access.require_own_page(self._keys, headers)

    async def _read(self, request: Request, limit: int) -> bytes:
        body = await self._bodies.read(_chunks(request, limit), limit)
        require_within(len(body), limit)
        return body

    async def _read_batch(self, request: Request) -> tuple[bytes, Bodies]:
        """Google's client puts its key inside the calls. Until one shows, a caller gets little."""
        limit, unproven = google_clients.MAX_BATCH_BYTES, google_clients.FIRST_KEY_BYTES
        chunks, body = _chunks(request, limit), b""
        if not access.has_key(self._keys, request.query_params, request.headers):
            body = await self._keyless.read(chunks, unproven)
            query = google_clients.first_query(body)
            if len(body) <= unproven and not access.has_key(self._keys, query, {}):
                return body, self._keyless
            access.require_key(self._keys, query, {})
        body = await self._bodies.read(chunks, limit, body)
        require_within(len(body), limit)
        return body, self._bodies

    async def _info(self, _: Request) -> Response:
        return _json(200, native.info(self.service))

    async def _metrics(self, _: Request) -> Response:
        text, kind = self.service.metrics.exposition()
        return Response(text, media_type=kind)


def _chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    require_within(int(request.headers.get("content-length", 0)), limit)
    return request.stream()


async def _discovery(request: Request) -> Response:
    return _json(200, google_clients.discovery(str(request.base_url)))


def _json(status: int, reply: Any) -> Response:
    headers = {"Retry-After": "1"} if status == 429 else None
    return Response(to_json(reply), status, headers, "application/json")


def _file(name: str) -> Callable[[Request], Awaitable[Response]]:
    return _fixed((_PAGES / name).read_text("utf-8"), _TYPES[Path(name).suffix])


def _fixed(text: str, kind: str = "application/json") -> Callable[[Request], Awaitable[Response]]:
    async def send(_: Request) -> Response:
        return Response(text, headers=_POLICY, media_type=kind)

    return send
