"""Slow, idle, vanished and keyless clients, on real sockets."""

import asyncio
import json
import socket
import threading
import time

import pytest

from mgel_tf.serving import bodies, connections, google_clients
from mgel_tf.serving.app import App
from mgel_tf.serving.requests import Refusal
from tests.serving.conftest import ANALYZE, KEY, asking, service_of, serving, until


def head(path, size):
    kind = "Content-Type: multipart/mixed; boundary=b"
    return f"POST {path} HTTP/1.1\r\nHost: a\r\n{kind}\r\nContent-Length: {size}\r\n\r\n".encode()


def predicting(texts):
    body = json.dumps({"texts": texts}).encode()
    return head("/v1/predict", len(body)) + body


def sending(client, data):
    sock = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    sock.sendall(data)
    return sock


def open_connections(client):
    return len(client.server.server_state.connections)


@pytest.fixture
def impatient(nblr, monkeypatch):
    monkeypatch.setattr(connections, "STALL_SECONDS", 0.5)
    with serving(App(service_of(nblr))) as client:
        yield client


@pytest.fixture
def gate(nblr, monkeypatch):
    """Texts that begin with "slow" wait until it is set. `gate.seen` has all that were scored."""
    gate, predict = threading.Event(), nblr.predict
    gate.seen = []

    def held(texts):
        gate.seen += texts
        assert not texts[0].startswith("slow") or gate.wait(60)
        return predict(texts)

    monkeypatch.setattr(nblr, "predict", held)
    yield gate
    gate.set()


def test_a_request_that_stalls_at_any_point_is_closed(impatient):
    whole = b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"
    halves = b"", b"POST /v1/pre", head("/v1/predict", 99) + b"{", head("/batch", 99)
    for sock in [sending(impatient, data) for data in (*halves, head("/no", 99), whole + b"GE")]:
        with sock:
            while sock.recv(1 << 16):
                pass
    until(lambda: not open_connections(impatient))


def test_a_trickle_is_closed_but_a_slow_upload_is_not(impatient):
    with sending(impatient, head("/v1/predict", 9999)) as sock, pytest.raises(ConnectionError):
        for _ in range(600):
            sock.sendall(b" ")
            time.sleep(0.05)
    data = predicting(["word " * 8000])
    with sending(impatient, b"") as sock:
        for start in range(0, len(data), 2000):
            sock.sendall(data[start : start + 2000])
            time.sleep(0.05)
        assert sock.recv(12) == b"HTTP/1.1 200"


def test_a_client_that_reads_no_reply_is_closed(impatient):
    with sending(impatient, b"GET /openapi.json HTTP/1.1\r\nHost: a\r\n\r\n" * 2500):
        until(lambda: open_connections(impatient))
        until(lambda: not open_connections(impatient))


def test_a_client_is_not_blamed_for_a_slow_model_or_for_a_pause(impatient, gate):
    with sending(impatient, predicting(["slow"])) as sock:
        time.sleep(1)
        gate.set()
        assert sock.recv(12) == b"HTTP/1.1 200"
        time.sleep(1)
        (connection,) = impatient.server.server_state.connections
        assert [connection.is_overdue(time.monotonic() + s) for s in (61, 121)] == [False, True]


def test_past_the_most_connections_the_oldest_go(nblr, monkeypatch):
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 3)
    monkeypatch.setattr(connections, "STALL_SECONDS", 600)
    with serving(App(service_of(nblr))) as client:
        socks = [sending(client, b"") for _ in range(5)]
        assert [sock.recv(1) for sock in socks[:2]] == [b"", b""]
        assert client.get("/healthz").is_success
        for sock in socks:
            sock.close()


def test_a_vanished_clients_texts_are_dropped_and_hold_up_no_comment(impatient, gate):
    texts, lanes = ["slow " * 2000] * 50, impatient.app.service.lanes
    running = sending(impatient, predicting(texts))
    until(lambda: gate.seen)
    queued = sending(impatient, predicting(["never " * 20_000]))
    until(lanes.waiting)
    for comment in ("short", "a comment " * 300, "a long one " * 1800):
        assert impatient.post(ANALYZE, json=asking(comment)).is_success
    running.close(), queued.close()
    until(lambda: 'count{route="/v1/predict",status="499"} 2' in impatient.get("/metrics").text)
    gate.set()
    assert impatient.post("/v1/predict", json={"texts": ["last " * 20_000]}).is_success
    scored = [text[:5] for text in gate.seen]
    assert scored.count("slow ") < 5 and "never" not in scored


@pytest.mark.parametrize("key", ["", "wrong"])
def test_a_batch_without_a_key_is_refused_before_its_body_has_come(client, key):
    call = f"--b\n\nPOST {ANALYZE}?key={key} HTTP/1.1\n\n".encode()
    start = call + b" " * google_clients.FIRST_KEY_BYTES
    with sending(client, head("/batch", 10 << 20) + start) as sock:
        reply = b""
        while b"}]}}" not in reply:
            reply += sock.recv(1 << 16)
    assert reply.startswith(b"HTTP/1.1 400") and b"API_KEY_INVALID" in reply


def test_stalled_keyless_batches_do_not_keep_a_keyed_one_out(client):
    stalled = [sending(client, head("/batch", 2 << 20) + b" " * 250_000) for _ in range(40)]
    assert stalled[0].recv(12) == b"HTTP/1.1 429"
    call = f"--b\n\nPOST {ANALYZE}?key={KEY} HTTP/1.1\n\n{json.dumps(asking())}{' ' * 300_000}"
    with sending(client, head("/batch", len(call) + 6) + f"{call}\n--b--".encode()) as sock:
        assert sock.recv(12) == b"HTTP/1.1 200"
    for sock in stalled:
        sock.close()


def test_an_evicted_body_is_refused_and_never_cut_short():
    async def chunks(queue):
        while chunk := await queue.get():
            yield chunk

    async def run():
        budget, queues = bodies.Bodies(1000), [asyncio.Queue() for _ in "ab"]
        old, new = (asyncio.ensure_future(budget.read(chunks(queue), 999)) for queue in queues)
        queues[0].put_nowait(b"1" * 600)
        await asyncio.sleep(0.01)
        for which, chunk in ((1, b"a" * 600), (0, b"7"), (0, b""), (1, b"")):
            queues[which].put_nowait(chunk)
        return await asyncio.gather(old, new, return_exceptions=True)

    refused, whole = asyncio.run(run())
    assert (refused.status, whole) == (429, b"a" * 600)


def test_large_bodies_that_wait_refuse_only_large_ones():
    budget, large = bodies.Bodies(1 << 20), bytes(1 << 19)
    with budget.holding(large), budget.holding(bytes(20_480)), pytest.raises(Refusal):
        budget.holding(large).__enter__()
    with budget.holding(large):
        pass
