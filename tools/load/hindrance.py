"""What costly, stalled and keyless callers take from the others."""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import numpy as np

from mgel_tf.serving.perspective import PRODUCTION
from mgel_tf.serving.service import COMMENT_BYTES
from tools.load.client import Server, exchange, head, message, started, watching_memory
from tools.load.traffic import analyze, long_comment, texts_of

_ANALYZE, _SHORT = "/v1alpha1/comments:analyze", "Thanks for the source, but you are an idiot."
_CONNECTIONS, _SENT = 500, 2_000_000
_SECONDS = 3  # for which each costly request is kept going


def _helm(text: str) -> dict[str, Any]:
    wanted: dict[str, Any] = {name: {} for name in PRODUCTION}
    return {"comment": {"text": text}, "requestedAttributes": wanted, "spanAnnotations": True}


def _batch(texts: list[str]) -> bytes:
    call = "--b\nContent-ID: <{}>\n\nPOST {} HTTP/1.1\n\n{}\n"
    calls = (call.format(quote(text), _ANALYZE, json.dumps(_helm(text))) for text in texts)
    return message("/batch", f"{''.join(calls)}--b--".encode())


def _costly() -> Iterator[tuple[str, bytes]]:
    """The largest of each kind that is accepted. Those that cannot be cut short come last."""
    pool = texts_of("jigsaw_toxic_part:validation", abusive=True)
    long = [long_comment(pool, COMMENT_BYTES, seed) for seed in range(100)]

    def predict(texts: list[str], explain: bool = False) -> bytes:
        request = json.dumps({"texts": texts, "explain": explain}, ensure_ascii=False)
        return message("/v1/predict", request.encode())

    yield "the costliest in its own lane", predict([long[0][:330]])
    yield "20 KB, with spans", message(_ANALYZE, _helm(long[0]))
    yield "20 KB of tiny sentences", message(_ANALYZE, _helm("a. " * 6826))
    yield "1,000 texts of 2 KB", predict([long[n % 100][n : n + 1900] for n in range(1000)])
    yield "1,000 texts explained", predict([long[n % 100][n : n + 240] for n in range(1000)], True)
    yield "a batch of 100 short texts", _batch([text[:200] for text in long])
    yield "a batch of 100 of 20 KB", _batch(long)
    yield "10,000 values", message(_ANALYZE, _helm("a") | {"context": [{}] * 4900})
    yield "1 MB of ligatures and spaces", predict(["\ufdfa" * 15_000 + " " * 1_000_000])
    yield "1 MB of Cyrillic", predict(["слово " * 95_000])
    yield "1 MB of abuse", predict([" ".join(long[:50])])


async def _short_times(server: Server, going: Callable[[], bool]) -> list[float]:
    times: list[float] = []
    async with server.connection() as post:
        while going():
            start = time.perf_counter()
            await analyze(post, _SHORT)
            times.append(1000 * (time.perf_counter() - start))
            await asyncio.sleep(0.02)
    return times


async def _report(name: str, server: Server, alone: float | None = None) -> float:
    end = time.monotonic() + _SECONDS
    times = await _short_times(server, lambda: time.monotonic() < end)
    median = float(np.median(times))
    ratio = f" ({median / alone:.1f}x)" if alone else ""
    print(f"{name}: median {median:.0f} ms{ratio}, slowest of {len(times)} {max(times):.0f} ms")
    return median


async def _stalled(server: Server) -> list[asyncio.StreamWriter]:
    halves = b"", b"POST /v1/pre", head("/v1/predict", 9999) + b"{", head("/batch", 9999) + b"-"
    writers = [(await server.open())[1] for _ in range(_CONNECTIONS)]
    for number, writer in enumerate(writers):
        writer.write(halves[number % len(halves)])
    return writers


async def behind(model: str, _: int | None) -> None:
    async def again_and_again(data: bytes) -> None:
        streams = await server.open()
        with contextlib.closing(streams[1]):
            while True:
                status, reply = await exchange(streams, data)
                assert status == 200, reply

    costly = list(_costly())
    with started(f"--model={model}") as server:
        alone = await _report("alone", server)
        writers = await _stalled(server)
        await _report(f"behind {len(writers)} stalled connections", server, alone)
        for writer in writers:
            writer.close()
        for name, data in costly:
            load = asyncio.create_task(again_and_again(data))
            await _report(f"behind {name}", server, alone)
            load.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await load


async def keyless(model: str, _: int | None) -> None:
    async def send(server: Server, path: str, size: int) -> asyncio.StreamWriter:
        """All but the last byte, so that whatever is buffered stays so."""
        writer = (await server.open())[1]
        with contextlib.suppress(ConnectionError):
            writer.write(head(path, _SENT + 1))
            for _ in range(size // 50_000):
                writer.write(b" " * 50_000)
                await writer.drain()
        return writer

    for key in ("a-key", ""):
        with started(f"--model={model}", key=key) as server:
            idle = server.megabytes()
            for path, size in (("/batch", 250_000), ("/batch", _SENT), ("/v1/predict", _SENT)):
                with watching_memory(server.process.pid) as samples:
                    sending = (send(server, path, size) for _ in range(_CONNECTIONS))
                    writers = await asyncio.gather(*sending)
                    await asyncio.sleep(2)
                for writer in writers:
                    writer.transport.abort()
                which = "with keys" if key else "open to all"
                print(f"a server {which}, {size:,} bytes to {path}: {max(samples) - idle:+.0f} MB")


async def stop(model: str, _: int | None) -> None:
    with started(f"--model={model}") as server:
        writers = await _stalled(server)
        await asyncio.sleep(0.5)
        start = time.monotonic()
        server.process.terminate()
        while server.process.poll() is None:
            for writer in writers[2::8]:  # these go on, a byte at a time
                if not writer.is_closing():
                    writer.write(b" ")
            await asyncio.sleep(0.1)
        seconds, said = time.monotonic() - start, server.process.communicate()[1]
    print(f"status {server.process.returncode} after {seconds:.1f} s; it said {said!r}")
