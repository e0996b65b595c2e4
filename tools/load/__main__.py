"""The server under load and faults. It starts its own, on loopback.

usage: tools/python -m tools.load long | clients | flood | kill [--model=NAME|DIR] [--requests=N]

long     the time for a long comment, the server's first request included
clients  the throughput of 32 clients, beside one's
flood    N requests, some at ten times capacity: is each reply right, and is memory flat?
kill     SIGKILL during corrections: is each acknowledged one in the file?
"""

import argparse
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


async def long(model: str, _: int) -> None:
    """A cascade spares nothing on a comment that is abusive throughout."""
    kinds = {"abusive": True, "civil": False}
    pools = {kind: texts_of("jigsaw_toxic_part:validation", side) for kind, side in kinds.items()}
    with started(f"--model={model}") as server:
        for kind, share in itertools.product(pools, (1, 0.75, 0.5, 0.25)):
            size = int(COMMENT_BYTES * share)
            comments = ([long_comment(pools[kind], size, seed)] for seed in range(_ROUNDS))
            times = [1000 / await rate(server, analyze, comment, 1) for comment in comments]
            print(f"{kind}, {size:,} bytes: first {times[0]:.0f} ms, slowest {max(times):.0f} ms")


async def clients(model: str, _: int) -> None:
    texts = texts_of("waseem_twitter:validation")[:600]
    with started(f"--model={model}") as server:
        rates = [[await rate(server, analyze, texts, n) for n in (1, _CLIENTS)] for _ in range(3)]
    one, many = np.median(rates, axis=0)
    print(
        f"requests a second: 1 client {one:.0f}, {_CLIENTS} clients {many:.0f}: {many / one:.1f}x"
    )


async def flood(model: str, requests: int) -> None:
    """The bursts are of long comments: with short ones, no client here could outrun the server."""
    short = texts_of("waseem_twitter:validation")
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


async def kill(model: str, _: int) -> None:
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


def main() -> None:
    measures = {measure.__name__: measure for measure in (long, clients, flood, kill)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--requests", type=int, default=100_000)
    given = parser.parse_args()
    asyncio.run(measures[given.measure](given.model, given.requests))


if __name__ == "__main__":
    main()
