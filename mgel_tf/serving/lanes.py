"""Bounded queues, one for each order of cost, so that no request waits for a far costlier one."""

import asyncio
import bisect
import contextlib
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from mgel_tf.serving.requests import overloaded
from mgel_tf.text import Text

LIMITS = (1 << 9, 1 << 12, 1 << 16)  # the most that a request costs in each lane but the last
_TEXT_COST, _MARK_COST = 48, 24
# A sentence's end may start a window. The others lead the UTF-8 of symbols, ligatures and emoji,
# which the normaliser spells out at up to 11 times their length.
_MARKS = b".!?\n\xe2\xef\xf0"
_BATCH_COST, _LAST_BATCH_COST = 1 << 13, 1 << 15
_MOST_CHARACTERS = 8 << 20

Work = Callable[[list[Text]], Sequence[Any]]  # one result for each text


def cost(text: bytes) -> int:
    """About as many bytes of plain prose would take as long to score."""
    return _TEXT_COST + len(text) + _MARK_COST * (len(text) - len(text.translate(None, _MARKS)))


@dataclass(eq=False)
class _Job:
    work: Work
    texts: Sequence[Text]
    costs: Sequence[int]
    reply: asyncio.Future[list[Any]]
    results: list[Any] = field(default_factory=list)


class Lane:
    """It never waits for a batch to fill: a batch is what came while the last one was scored.

    A request that is more than a batch takes turns with the others, and a cancelled one gets no
    further turn.
    """

    def __init__(self, most_waiting: int, batch_cost: int = _BATCH_COST) -> None:
        self._most_waiting, self._batch_cost = most_waiting, batch_cost
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[_Job] = deque()
        self._characters = 0
        self._worker: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    async def __call__(self, work: Work, texts: Sequence[Text], costs: Sequence[int]) -> list[Any]:
        if not texts:
            return []
        if len(self) >= self._most_waiting or self._characters >= _MOST_CHARACTERS:
            raise overloaded()
        job = _Job(work, texts, costs, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._characters += (size := sum(map(len, texts)))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        try:
            return await job.reply
        finally:
            self._characters -= size
            if job.reply.cancelled():
                with contextlib.suppress(ValueError):  # its turn may be running
                    self._waiting.remove(job)

    async def _drain(self) -> None:
        while self._waiting:
            await self._run(self._next_batch())

    async def _run(self, turns: list[tuple[_Job, Sequence[Text]]]) -> None:
        work, texts = turns[0][0].work, [text for _, own in turns for text in own]
        try:
            results = iter(await asyncio.wrap_future(self._thread.submit(work, texts)))
        except Exception as error:
            for job in (job for job, _ in turns if not job.reply.done()):
                job.reply.set_exception(error)
            return
        for job, own in turns:
            job.results += [next(results) for _ in own]
            if job.reply.done():
                continue
            if len(job.results) < len(job.texts):
                self._waiting.append(job)
            else:
                job.reply.set_result(job.results)

    def _next_batch(self) -> list[tuple[_Job, Sequence[Text]]]:
        turns, room, work = [], self._batch_cost, self._waiting[0].work
        while self._waiting and room > 0 and self._waiting[0].work == work:
            job = self._waiting.popleft()
            start = end = len(job.results)
            while end < len(job.texts) and room > 0:
                room, end = room - job.costs[end], end + 1
            turns.append((job, job.texts[start:end]))
        return turns


class Lanes:
    def __init__(self, most_waiting: int = 1000) -> None:
        self._lanes = [*(Lane(most_waiting) for _ in LIMITS), Lane(most_waiting, _LAST_BATCH_COST)]

    def waiting(self) -> int:
        return sum(map(len, self._lanes))

    def for_cost(self, total: int) -> Lane:
        return self._lanes[bisect.bisect_left(LIMITS, total)]
