import asyncio
import threading

import pytest

from mgel_tf.serving.lanes import Lane, Lanes, cost


def ask(lane, work, texts):
    return asyncio.ensure_future(lane(work, texts, [1] * len(texts)))


def noting(batches):
    return lambda texts: batches.append("".join(texts)) or [text.upper() for text in texts]


def test_waiting_requests_share_a_batch_and_a_full_queue_refuses():
    work = noting(batches := [])

    async def run():
        lane = Lane(2)
        calls = [ask(lane, work, texts) for texts in (["a"], [], ["b", "c"], ["d"])]
        return *await asyncio.gather(*calls, return_exceptions=True), await ask(lane, work, ["e"])

    *served, refused, later = asyncio.run(run())
    assert (served, refused.status, later) == ([["A"], [], ["B", "C"]], 429, ["E"])
    assert batches == ["abc", "e"]


def test_a_failed_batch_does_not_stop_the_lane_and_two_models_share_none():
    async def run():
        lane, works = Lane(3), [lambda texts, kind=kind: [*map(kind, texts)] for kind in (int, str)]
        return await asyncio.gather(
            *(ask(lane, own, ["x"]) for own in works), return_exceptions=True
        )

    error, result = asyncio.run(run())
    assert isinstance(error, ValueError) and result == ["x"]


def test_a_large_request_takes_turns_with_the_others():
    work = noting(batches := [])

    async def run():
        lane = Lane(9, batch_cost=2)
        return await asyncio.gather(ask(lane, work, "abcde"), ask(lane, work, "xy"))

    assert asyncio.run(run()) == [list("ABCDE"), list("XY")]
    assert batches == ["ab", "xy", "cd", "e"]


def test_a_cancelled_request_gets_no_further_turn():
    batches, release = [], threading.Event()

    def work(texts):
        release.wait(60)
        return noting(batches)(texts)

    async def run():
        lane = Lane(9, batch_cost=2)
        running, waiting, last = (ask(lane, work, texts) for texts in ("abcde", "xy", "z"))
        while len(lane) != 2:
            await asyncio.sleep(0)
        running.cancel(), waiting.cancel()
        await asyncio.sleep(0)
        release.set()
        return await last

    assert (asyncio.run(run()), batches) == (["Z"], ["ab", "z"])


@pytest.mark.parametrize("costly", ["\ufdfa" * 40, "🙂" * 30, "a. " * 40, "word " * 600])
def test_a_lane_follows_the_cost_and_not_the_length(costly):
    lanes = Lanes()
    plain, own = (lanes.for_cost(cost(text.encode())) for text in ("some words " * 20, costly))
    assert plain is lanes.for_cost(0) and own is not plain
