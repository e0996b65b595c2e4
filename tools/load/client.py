"""Starts a server on loopback, and calls it with as little work as a client can."""

import asyncio
import contextlib
import json
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, NamedTuple

Reply = tuple[int, Any]
Post = Callable[[str, Any], Awaitable[Reply]]


class Server(NamedTuple):
    process: subprocess.Popen[str]
    port: int

    def megabytes(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", str(self.process.pid)])) / 1000

    @contextlib.asynccontextmanager
    async def connection(self) -> AsyncIterator[Post]:
        """An HTTP library would use more of the processor than the server does."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)

        async def post(path: str, request: Any) -> Reply:
            body = json.dumps(request).encode()
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            writer.write(head.encode() + body)
            lines = await reader.readuntil(b"\r\n\r\n")
            (length,) = re.findall(rb"(?i)content-length: (\d+)", lines)
            return int(lines.split()[1]), json.loads(await reader.readexactly(int(length)))

        with contextlib.closing(writer):
            yield post


@contextlib.contextmanager
def started(*flags: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "mgel_tf", "serve", "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = ""
            for line in process.stderr or ():
                if "Ready at" in line:
                    yield Server(process, int(line.rpartition(":")[2]))
                    return
            sys.exit(f"the server did not start: {line}")
        finally:
            process.kill()
