"""Shows users' text and our figures so that a terminal, a log or a JSON parser takes no harm."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

# Control characters, line separators, and the marks that reorder what follows them.
_ACTIVE = r"\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNPRINTABLE = re.compile(rf"[\x00-\x1f{_ACTIVE}]")
_RAW_IN_JSON = re.compile(f"[{_ACTIVE}]")


def one_line(text: str | bytes, limit: int | None = None) -> str:
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    if limit and len(text) > limit:
        text = text[: limit - 3] + "..."
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def figure(value: float | None, digits: int = 4) -> str:
    return "n/a" if value is None or math.isnan(value) else f"{value:.{digits}f}"


def percent(share: float) -> str:
    return "n/a" if math.isnan(share) else f"{share:.1%}"


def signed(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:+.4f}"


def aligned(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """A table whose first `left` columns are set to the left, and the others to the right."""
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    forms = [f"{'<' if number < left else '>'}{width}" for number, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, forms)).rstrip() for row in cells)


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON: NaN is null, and a date or a decimal is a string."""
    text = json.dumps(_strict(value), ensure_ascii=False, indent=indent, default=str)
    if text.isascii() and "\x7f" not in text:  # a search would take longer than all the rest
        return text
    return _RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _strict(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value
