"""Ordinary traffic: long comments, many clients, a flood, and corrections through kills."""

import asyncio
import contextlib
import itertools
import json
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

import mgel_tf
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.serving.service import COMMENT_BYTES
from tools.load.client import Post, Server, started

_CORAL_MS = 800
_CLIENTS, _ROUNDS = 32, 5
Ask = Callable[[Post, str], Awaitable[object]]


def texts_of(source: str, abusive: bool | None = None) -> list[str]:
    rows = read_examples(source, ReadOptions())
    rows = rows if abusive is None else rows.take(rows.targets[:, 0] == abusive)
    return [text.decode() for text in rows.texts]


def long_comment(texts: Sequence[str], size: int, seed: int = 0) -> str:
    whole = " ".join(random.Random(seed).sample(texts, 400))
    return whole.encode()[:size].decode(errors="ignore")


async def rate(server: Server, ask: Ask, texts: Sequence[str], clients: int) -> float:
    """Requests a second, when each client waits for its last reply."""

    async def client(own: Iterable[str]) -> None:
        async with server.connection() as post:
            for text in own:
                await ask(post, text)

    shared, start = iter(texts), time.perf_counter()
    await asyncio.gather(*(client(shared) for _ in range(clients)))
    return len(texts) / (time.perf_counter() - start)


async def analyze(post: Post, text: str) -> None:
    request = {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}}
    status, reply = await post("/v1alpha1/comments:analyze", request)
    assert status == 200, reply


async def long(model: str, _: int | None) -> None:
    """From 20 KB down to a size that Coral waits for. A cascade spares nothing on abuse."""
    kinds = {"abusive": True, "civil": False}
    pools = {kind: texts_of("jigsaw_toxic_part:validation", side) for kind, side in kinds.items()}
    with started(f"--model={model}") as server:
        for kind, pool in pools.items():
            for size in range(COMMENT_BYTES, 0, -COMMENT_BYTES // 8):
                comments = ([long_comment(pool, size, seed)] for seed in range(_ROUNDS))
                times = [1000 / await rate(server, analyze, comment, 1) for comment in comments]
                print(
                    f"{kind}, {size:,} bytes: first {times[0]:.0f} ms, median"
                    f" {np.median(times):.0f} ms, slowest {max(times):.0f} ms"
                )
                if max(times) <= _CORAL_MS:
                    break


async def clients(model: str, _: int | None) -> None:
    texts = texts_of("waseem_twitter:validation")[:600]
    with started(f"--model={model}") as server:
        rates = [[await rate(server, analyze, texts, n) for n in (1, _CLIENTS)] for _ in range(3)]
    one, many = np.median(rates, axis=0)
    print(
        f"requests a second: 1 client {one:.0f}, {_CLIENTS} clients {many:.0f}: {many / one:.1f}x"
    )


async def flood(model: str, requests: int | None) -> None:
    """The bursts are of long comments: with short ones, no client here could outrun the server."""
    short, requests = texts_of("waseem_twitter:validation"), requests or 100_000
    heavy = [long_comment(short, COMMENT_BYTES, seed) for seed in range(40)]
    expected = dict(zip(short + heavy, mgel_tf.predict(short + heavy, model), strict=True))
    replies: Counter[str] = Counter()

    async def check(post: Post, text: str) -> None:
        status, reply = await post("/v1/predict", {"texts": [text]})
        scores = [*reply["results"][0]["scores"].values()] if status == 200 else np.nan
        right = np.abs(expected[text] - scores).max() <= 1e-5
        replies["right" if right else "429" if status == 429 else "wrong"] += 1

    async def later(delay: float, text: str) -> None:
        await asyncio.sleep(delay)
        await rate(server, check, [text], 1)

    with started(f"--model={model}", "--max_waiting=64") as server:
        capacity, draw = await rate(server, check, heavy, 4), random.Random(0)
        for tenth in range(1, 11):
            burst = enumerate(draw.choices(heavy, k=min(int(10 * capacity), requests // 20)))
            await asyncio.gather(*(later(n / capacity / 10, text) for n, text in burst))
            rest = requests * tenth // 10 - replies.total()
            await rate(server, check, draw.choices(short, k=rest), _CLIENTS)
            print(f"{replies.total():,} requests: {server.megabytes():.0f} MB, {dict(replies)}")
    sys.exit(bool(replies["wrong"]))


async def kill(model: str, _: int | None) -> None:
    acknowledged, numbers = set(), itertools.count()

    async def correct(server: Server) -> None:
        with contextlib.suppress(OSError, asyncio.IncompleteReadError):
            async with server.connection() as post:
                for text in (f"{n} {'word ' * (n % 999)}" for n in numbers):
                    reply = await post("/v1/feedback", {"text": text, "labels": {"toxicity": 1}})
                    assert reply == (200, {"stored": True}), reply
                    acknowledged.add(text)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kept.jsonl")
        for number in range(_ROUNDS + 1):  # a start sets aside what the last kill tore
            with started(f"--model={model}", f"--feedback={path}") as server:
                if number < _ROUNDS:
                    asyncio.get_running_loop().call_later(0.3 + number / 7, server.process.kill)
                    await asyncio.gather(*(correct(server) for _ in range(_CLIENTS)))
        lost = acknowledged - {json.loads(line)["text"] for line in path.read_bytes().splitlines()}
    print(f"{_ROUNDS} kills: {len(acknowledged):,} corrections acknowledged, {len(lost)} lost")
    sys.exit(bool(lost))
