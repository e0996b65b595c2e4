"""A bounded queue whose waiting requests are scored together."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from mgel_tf.serving.requests import Refusal
from mgel_tf.text import Text

_TEXT_COST = 32  # what a text costs beyond its characters
_BATCH_COST = 1 << 13
_MOST_COST = 8 << 20


def cost(texts: Sequence[Text]) -> int:
    return sum(map(len, texts)) + _TEXT_COST * len(texts)


class _Job(NamedTuple):
    texts: Sequence[Text]
    cost: int
    reply: asyncio.Future[Sequence[Any]]


class Lane:
    """It never waits for a batch to fill: a batch is what came while the last one was scored."""

    def __init__(self, work: Callable[[list[Text]], Any], most_waiting: int) -> None:
        self._work, self._most_waiting = work, most_waiting
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[_Job] = deque()
        self._cost = 0
        self._worker: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    async def __call__(self, texts: Sequence[Text]) -> Sequence[Any]:
        """The results of `work` for these texts."""
        if len(self) >= self._most_waiting or self._cost >= _MOST_COST:
            raise Refusal("too many requests are waiting; try again", 429, "RATE_LIMIT_EXCEEDED")
        job = _Job(texts, cost(texts), asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._cost += job.cost
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return await asyncio.shield(job.reply)

    async def _drain(self) -> None:
        while jobs := self._next_batch():
            texts = [text for job in jobs for text in job.texts]
            try:
                results = await asyncio.wrap_future(self._thread.submit(self._work, texts))
            except Exception as error:
                for job in jobs:
                    job.reply.set_exception(error)
                continue
            for job in jobs:
                job.reply.set_result(results[: len(job.texts)])
                results = results[len(job.texts) :]

    def _next_batch(self) -> list[_Job]:
        jobs, total = [], 0
        while self._waiting and total < _BATCH_COST:
            jobs.append(self._waiting.popleft())
            total += jobs[-1].cost
        self._cost -= total
        return jobs
