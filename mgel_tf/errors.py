"""The one exception for a user's mistake."""

import contextlib
from collections.abc import Iterable, Iterator


class InputError(ValueError):
    """Bad input. The message names the cause and the mend."""


@contextlib.contextmanager
def naming(part: str) -> Iterator[None]:
    """A mistake within says which part of the input it is in."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{part}: {error}") from error


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, made short and harmless enough to stand in a message."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listed(values: Iterable[object], limit: int = 20) -> str:
    items = list(values)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quoted, items[:limit])) + more
