"""What Google's client libraries need beside the calls: a discovery document, and /batch."""

import email
import json
import re
import secrets
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from mgel_tf.serving.requests import MAX_BODY_BYTES, Refusal

MOST_CALLS = 100
# HELM's Content-ID is the text itself at 3 bytes for 1, and JSON's escapes take up to 6 for 1.
MAX_BATCH_BYTES = 20 << 20
FIRST_KEY_BYTES = 1 << 18  # the first call's key stands within these
_METHODS = {"analyze": "AnalyzeComment", "suggestscore": "SuggestCommentScore"}
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_CONTENT_ID = re.compile(
    rb"\ncontent-id:(.*(?:\n[ \t].*){0,10000})", re.IGNORECASE
)  # it may be folded
_REQUEST_LINE = re.compile(rb"POST (?:https?://[^/\s]*)?([^?\s]*)\??(\S*)")
_MOST_LINE_BYTES = 1 << 11


class Call(NamedTuple):
    name: bytes  # its Content-ID
    path: str  # "" unless it is a POST
    query: dict[str, str]
    body: bytes


def discovery(root: str) -> dict[str, Any]:
    methods = {
        method: {
            "id": f"commentanalyzer.comments.{method}",
            "path": f"v1alpha1/comments:{method}",
            "httpMethod": "POST",
            "parameters": {},
            "parameterOrder": [],
            "request": {"$ref": f"{stem}Request"},
            "response": {"$ref": f"{stem}Response"},  # without one, a client returns bytes
        }
        for method, stem in _METHODS.items()
    }
    schemas = [stem + end for stem in _METHODS.values() for end in ("Request", "Response")]
    texts = "key", "alt", "fields", "quotaUser", "$.xgafv"
    parameters = dict.fromkeys(texts, "string") | {"prettyPrint": "boolean"}
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": "commentanalyzer:v1alpha1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "protocol": "rest",
        "rootUrl": root,
        "baseUrl": root,
        "servicePath": "",
        "batchPath": "batch",
        "parameters": {n: {"type": kind, "location": "query"} for n, kind in parameters.items()},
        "schemas": {name: {"id": name, "type": "object", "properties": {}} for name in schemas},
        "resources": {"comments": {"methods": methods}},
    }


def calls_in(content_type: str, body: bytes) -> list[Call]:
    """One level of parts. The email parser would follow parts within parts without a limit."""
    boundary = email.message_from_string(f"Content-Type: {content_type}").get_boundary()
    if not boundary:
        raise Refusal("a batch must be multipart/mixed, with a boundary")
    _, *parts = (b"\n" + body).split(f"\n--{boundary}".encode(), MOST_CALLS + 2)
    if not 2 <= len(parts) <= MOST_CALLS + 1 or not parts.pop().startswith(b"--"):
        raise Refusal(f"a batch must have 1 to {MOST_CALLS} calls, and a closing boundary")
    if max(map(len, parts)) > MAX_BODY_BYTES:
        raise Refusal(f"a call is past the limit of {MAX_BODY_BYTES:,} bytes")
    return list(map(_call, parts))


def first_query(start: bytes) -> dict[str, str]:
    """That of the first call, from as much of a batch as has come."""
    return _target(start[start.find(b"\nPOST ") + 1 :])[1]


def part(call: Call, status: int, reply: Any) -> bytes:
    name = [b"Content-ID: <response-%s>" % call.name] if call.name else []
    line = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}".encode()
    inner = line, b"Content-Type: application/json; charset=UTF-8", b"", json.dumps(reply).encode()
    return b"\r\n".join([b"", b"Content-Type: application/http", *name, b"", *inner, b""])


def joined(parts: Iterable[bytes]) -> tuple[str, bytes]:
    """The content type and the body of the reply."""
    boundary = f"batch_{secrets.token_hex(16)}"
    body = f"--{boundary}".encode().join([b"", *parts, b"--\r\n"])
    return f"multipart/mixed; boundary={boundary}", body


def _call(part: bytes) -> Call:
    head, inner, body = [*_BLANK_LINE.split(part, 2), b"", b""][:3]
    found = _CONTENT_ID.search(head)
    name = b" ".join(found[1].split()).strip(b"<>") if found else b""
    return Call(name, *_target(inner), body)


def _target(request: bytes) -> tuple[str, dict[str, str]]:
    line = _REQUEST_LINE.match(request[:_MOST_LINE_BYTES])
    path, query = (own.decode("latin-1") for own in line.groups()) if line else ("", "")
    return unquote(path), dict(parse_qsl(query))
