import asyncio
import threading

import numpy as np

from mgel_tf.serving.lanes import Lane
from mgel_tf.serving.service import Service


def test_waiting_requests_share_a_batch_and_a_full_queue_refuses():
    batches = []

    async def run():
        lane = Lane(lambda texts: batches.append(texts) or [t.upper() for t in texts], 3)
        calls = map(lane, (["a"], [], ["b", "c"], ["d"]))
        return *await asyncio.gather(*calls, return_exceptions=True), await lane(["e"])

    *served, refused, later = asyncio.run(run())
    assert (served, refused.status, later) == ([["A"], [], ["B", "C"]], 429, ["E"])
    assert batches == [["a", "b", "c"], ["e"]]


def test_a_failed_batch_does_not_stop_the_lane():
    async def run():
        lane = Lane(lambda texts: list(map(int, texts)), 3)
        return *await asyncio.gather(lane(["x"]), return_exceptions=True), await lane(["1"])

    error, result = asyncio.run(run())
    assert isinstance(error, ValueError) and result == [1]


def test_a_short_comment_does_not_wait_behind_a_long_one(nblr, monkeypatch):
    release = threading.Event()

    def predict(texts):
        assert len(texts[0]) < 5000 or release.wait(60)
        return np.zeros((len(texts), 2))

    async def run(service):
        long = asyncio.create_task(service.score(["x" * 5000]))
        await asyncio.sleep(0)
        await service.score(["short"])
        waiting = not long.done()
        release.set()
        await long
        return waiting

    monkeypatch.setattr(nblr, "predict", predict)
    assert asyncio.run(run(Service(nblr)))
