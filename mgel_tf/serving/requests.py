"""A request's JSON, within limits, and the refusal that each protocol words in its own way."""

import json
from itertools import accumulate
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from mgel_tf.errors import quoted

MAX_BODY_BYTES = 2 << 20
MAX_DEPTH = 32
MAX_TEXTS = 1000
MAX_VALUES = 10_000
_NOT_MARKS = bytes(set(range(256)) - set(b"[]{},"))

Body = TypeVar("Body", bound=BaseModel)


class Refusal(Exception):
    """`cause` is Perspective's name for it, and `details` are further fields of that error."""

    def __init__(
        self, message: str, status: int = 400, cause: str = "INVALID_REQUEST", **details: Any
    ) -> None:
        super().__init__(message)
        self.status, self.cause, self.details = status, cause, details


def overloaded() -> Refusal:
    return Refusal("too many requests are waiting; try again", 429, "RATE_LIMIT_EXCEEDED")


def parse(data: bytes, shape: type[Body]) -> Body:
    _require_simple(data)
    try:
        # Not pydantic's parser, which refuses half an emoji: JavaScript cuts texts that way.
        return shape.model_validate(json.loads(data.decode("utf-8-sig")))
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        place = quoted(".".join(map(str, first["loc"]))) if first["loc"] else "the body"
        raise Refusal(f"{place}: {first['msg']}") from error
    except ValueError as error:
        raise Refusal(f"the body is not JSON in UTF-8: {error}") from error


def _require_simple(data: bytes) -> None:
    """Every other request waits while this one is parsed, and it is values that take the time."""
    pieces = data.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * MAX_VALUES)
    marks = b"".join(pieces[::2]).translate(None, _NOT_MARKS)
    brackets = marks[: 4 * MAX_VALUES].replace(b",", b"")
    if any(depth > MAX_DEPTH for depth in accumulate(1 if b in b"[{" else -1 for b in brackets)):
        raise Refusal(f"the body is nested past the limit of {MAX_DEPTH} levels")
    if len(marks) - len(brackets) // 2 > MAX_VALUES:
        raise Refusal(f"the body is past the limit of {MAX_VALUES:,} values")
