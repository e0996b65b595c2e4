"""The bounds on one row, in any format. A file may have any number of rows."""

from typing import Any

from mgel_tf.text import MAX_TEXT_BYTES

MAX_ROW_CHARACTERS = 8 * MAX_TEXT_BYTES  # room for the longest text, all in JSON's \u escapes
MAX_ROW_LINES = 100_000
MAX_ROW_VALUES = 100_000
MAX_DEPTH = 100
MAX_COLUMNS = 1000  # where every row gets every column: in a labelled file, and in CSV from JSON
MAX_EXPANSION = (
    100  # of what a library unpacks whole. Real files are 5 to 20 times their packed size
)

TOO_LONG = f"it is past the limit of {MAX_ROW_CHARACTERS:,} characters a row; split it"
TOO_MANY_LINES = f"it is past the limit of {MAX_ROW_LINES:,} lines a row; split it"
TOO_MANY_VALUES = f"it is past the limit of {MAX_ROW_VALUES:,} values a row; leave some out"
TOO_DEEP = f"it is nested past the limit of {MAX_DEPTH} levels; flatten it"
TOO_PACKED = f"it unpacks past the limit of {MAX_EXPANSION} times its size; save it as CSV"

_VALUE_BYTES = 50  # what Python takes for any object


def nesting_fault(value: Any) -> str:
    """Why a parsed JSON value is past a limit, or ""."""
    level, values = [value], 0
    for _ in range(MAX_DEPTH + 1):
        inner = [v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list)]
        if not inner:
            return ""
        if (values := values + sum(map(len, inner))) > MAX_ROW_VALUES:
            return TOO_MANY_VALUES
        level = [item for items in inner for item in items]
    return TOO_DEEP


def batch_weight(post: tuple[Any, str | bytes]) -> int:
    """The length of text that a row counts for in a batch. A text costs far more than a cell."""
    cells, text = post
    return len(text) + memory_size(cells) // 256


def memory_size(value: Any) -> int:
    """About how many bytes a cell, or a row of them, holds."""
    if isinstance(value, str | bytes):
        return _VALUE_BYTES + len(value)
    if isinstance(value, dict):
        return _VALUE_BYTES + sum(map(len, value)) + sum(map(memory_size, value.values()))
    return _VALUE_BYTES + (sum(map(memory_size, value)) if isinstance(value, list | tuple) else 0)
