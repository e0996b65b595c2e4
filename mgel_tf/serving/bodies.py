"""Reads requests' bodies within one budget of memory, and notices a client that has gone."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Awaitable, Iterator
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

from mgel_tf.serving.requests import Refusal, overloaded

_SMALL = 1 << 16  # such a body is bounded by the queues alone, so large ones cannot shut it out
T = TypeVar("T")


class Bodies:
    """Bodies that are still arriving share `most_bytes`, and those being answered half as much."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self._arriving_bytes, self._held_bytes = most_bytes, 0, 0
        # The oldest first. Chunks, since buffers that grow side by side fragment the heap.
        self._arriving: dict[asyncio.Timeout, list[bytes]] = {}

    async def read(self, chunks: AsyncIterator[bytes], limit: int, start: bytes = b"") -> bytes:
        """`start` and the chunks, to their end or until there is more than `limit`."""
        try:
            async with asyncio.timeout(None) as reader:
                self._arriving[reader], size = [], len(start)
                self._add(reader, start)
                async for chunk in chunks:
                    self._add(reader, chunk)
                    if (size := size + len(chunk)) > limit:
                        break
                self._add(reader, b"")  # it may have been evicted as its last chunk came
                return b"".join(self._arriving[reader])
        except TimeoutError:
            raise overloaded() from None
        except ClientDisconnect:
            raise _gone() from None
        finally:
            self._forget(reader)

    @contextlib.contextmanager
    def holding(self, body: bytes) -> Iterator[None]:
        size = len(body) if len(body) > _SMALL else 0
        if size and self._held_bytes >= self._most_bytes // 2:
            raise overloaded()
        self._held_bytes += size
        try:
            yield
        finally:
            self._held_bytes -= size

    def _add(self, reader: asyncio.Timeout, chunk: bytes) -> None:
        """The oldest gives way, so that stalled bodies cannot keep a new one out."""
        size = sys.getsizeof(chunk)
        while reader in self._arriving and self._arriving_bytes + size > self._most_bytes:
            self._forget(oldest := next(iter(self._arriving)))
            oldest.reschedule(0)
        if reader not in self._arriving:
            raise overloaded()
        self._arriving_bytes += size
        self._arriving[reader].append(chunk)

    def _forget(self, reader: asyncio.Timeout) -> None:
        self._arriving_bytes -= sum(map(sys.getsizeof, self._arriving.pop(reader, ())))


def require_within(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(f"the body is past the limit of {limit:,} bytes", 413)


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Cancels the work if the client goes. The body must have been read."""

    async def disconnected() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    answer, watch = asyncio.ensure_future(work), asyncio.ensure_future(disconnected())
    try:
        await asyncio.wait([answer, watch], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise _gone()
        return answer.result()
    finally:
        answer.cancel()
        watch.cancel()


def _gone() -> Refusal:
    return Refusal("the client has gone", 499)
