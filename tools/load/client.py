"""Starts a server on loopback, and calls it with as little work as a client can."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, NamedTuple

import psutil

Reply = tuple[int, Any]
Post = Callable[[str, Any], Awaitable[Reply]]
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def head(path: str, size: int) -> bytes:
    """Only /batch reads the content type."""
    lines = f"POST {path} HTTP/1.1", "Host: localhost", "Content-Type: multipart/mixed; boundary=b"
    return "\r\n".join([*lines, f"Content-Length: {size}", "", ""]).encode()


def message(path: str, request: Any) -> bytes:
    body = request if isinstance(request, bytes) else json.dumps(request).encode()
    return head(path, len(body)) + body


async def exchange(streams: Streams, data: bytes) -> tuple[int, bytes]:
    reader, writer = streams
    writer.write(data)
    lines = await reader.readuntil(b"\r\n\r\n")
    (length,) = re.findall(rb"(?i)content-length: (\d+)", lines)
    return int(lines.split()[1]), await reader.readexactly(int(length))


def megabytes(pid: int) -> float:
    return psutil.Process(pid).memory_info().rss / 1e6


@contextlib.contextmanager
def watching_memory(pid: int) -> Iterator[list[float]]:
    """The megabytes at the start, and then a hundred times a second."""
    samples, done = [megabytes(pid)], threading.Event()

    def watch() -> None:
        while not done.wait(0.01):
            samples.append(megabytes(pid))

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


class Server(NamedTuple):
    process: subprocess.Popen[str]
    port: int

    def megabytes(self) -> float:
        return megabytes(self.process.pid)

    async def open(self) -> Streams:
        return await asyncio.open_connection("127.0.0.1", self.port)

    @contextlib.asynccontextmanager
    async def connection(self) -> AsyncIterator[Post]:
        """An HTTP library would use more of the processor than the server does."""
        streams = await self.open()

        async def post(path: str, request: Any) -> Reply:
            status, body = await exchange(streams, message(path, request))
            return status, json.loads(body)

        with contextlib.closing(streams[1]):
            yield post


def line_with(process: subprocess.Popen[str], phrase: str) -> str:
    line = ""
    for line in process.stderr or ():
        if phrase in line:
            return line
    sys.exit(f"the server has stopped: {line}")


@contextlib.contextmanager
def started(*flags: str, key: str = "") -> Iterator[Server]:
    command = [sys.executable, "-m", "mgel_tf", "serve", "--port=0", *flags]
    given = os.environ | {"MGEL_API_KEYS": key}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=given) as process:
        try:
            yield Server(process, int(line_with(process, "Ready at").rpartition(":")[2]))
        finally:
            process.kill()
