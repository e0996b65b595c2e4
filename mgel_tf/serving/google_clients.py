"""What Google's client libraries need beside the calls: a discovery document, and /batch."""

import email
import json
import re
import secrets
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from mgel_tf.serving.requests import Refusal

MOST_CALLS = 100
_METHODS = {"analyze": "AnalyzeComment", "suggestscore": "SuggestCommentScore"}
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_MOST_HEAD_BYTES = 1 << 13


class Call(NamedTuple):
    name: str  # its Content-ID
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
    return list(map(_call, parts))


def joined(replies: Iterable[tuple[Call, tuple[int, Any]]]) -> tuple[str, str]:
    """The content type and the body of the reply."""
    boundary, lines = f"batch_{secrets.token_hex(16)}", []
    for call, (status, reply) in replies:
        name = [f"Content-ID: <response-{call.name}>"] if call.name else []
        lines += [f"--{boundary}", "Content-Type: application/http", *name, ""]
        lines += [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}"]
        lines += ["Content-Type: application/json; charset=UTF-8", "", json.dumps(reply)]
    return f"multipart/mixed; boundary={boundary}", "\r\n".join([*lines, f"--{boundary}--", ""])


def _call(part: bytes) -> Call:
    head, inner, body = [*_BLANK_LINE.split(part, 2), b"", b""][:3]
    headers = email.message_from_string(head[:_MOST_HEAD_BYTES].decode("latin-1").lstrip())
    name = " ".join(headers.get("Content-ID", "").split()).strip("<>")  # which may be folded
    line = re.match(r"POST (?:https?://[^/\s]*)?([^?\s]*)\??(\S*)", inner.decode("latin-1"))
    path, query = line.groups() if line else ("", "")
    return Call(name, unquote(path), dict(parse_qsl(query[:_MOST_HEAD_BYTES])), body)
