"""A request's body, within limits, and the refusal that each protocol words in its own way."""

import json
import re
from itertools import accumulate
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request

from mgel_tf.errors import quoted

MAX_BODY_BYTES = 2 << 20
MAX_DEPTH = 32
MAX_TEXTS = 1000
_ESCAPE, _STRING = re.compile(rb"\\.", re.DOTALL), re.compile(rb'"[^"]*"')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))

Body = TypeVar("Body", bound=BaseModel)


class Refusal(Exception):
    """`cause` is Perspective's name for it, and `details` are further fields of that error."""

    def __init__(
        self, message: str, status: int = 400, cause: str = "INVALID_REQUEST", **details: Any
    ) -> None:
        super().__init__(message)
        self.status, self.cause, self.details = status, cause, details


async def read(request: Request) -> bytes:
    too_long = Refusal(f"the body is past the limit of {MAX_BODY_BYTES:,} bytes", 413)
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_long
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise too_long
    except ClientDisconnect as error:
        raise Refusal("the body was cut short") from error
    return bytes(body)


def parse(data: bytes, shape: type[Body]) -> Body:
    brackets = _STRING.sub(b"", _ESCAPE.sub(b"", data)).translate(None, _NOT_BRACKETS)
    if any(depth > MAX_DEPTH for depth in accumulate(1 if b in b"[{" else -1 for b in brackets)):
        raise Refusal(f"the body is nested past the limit of {MAX_DEPTH} levels")
    try:
        # Not pydantic's parser, which refuses half an emoji: JavaScript cuts texts that way.
        return shape.model_validate(json.loads(data.decode("utf-8-sig")))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = quoted(".".join(map(str, first["loc"]))) if first["loc"] else "the body"
        raise Refusal(f"{place}: {first['msg']}") from error
    except ValueError as error:
        raise Refusal(f"the body is not JSON in UTF-8: {error}") from error
