import contextlib
import socket
import threading
import time

import httplib2
import httpx
import pytest
from googleapiclient import discovery

from mgel_tf.moderation.corrections import Corrections
from mgel_tf.moderation.policy import Policy
from mgel_tf.serving.app import App
from mgel_tf.serving.connections import Server
from mgel_tf.serving.service import NO_POLICY, Service

KEY = "open-sesame"
ANALYZE, SUGGEST = "/v1alpha1/comments:analyze", "/v1alpha1/comments:suggestscore"


@contextlib.contextmanager
def serving(app, **options):
    """A real server on loopback, and a client of it that has it as `server`."""
    server = Server(app)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=120, **options) as client:
                client.server, client.app = server, app
                yield client
        finally:
            server.should_exit = True
            thread.join()


def service_of(model, policy=NO_POLICY, **more):
    return Service(model, "a model", "v1", policy, **more)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def asking(text="You are an idiot", attribute="TOXICITY", wanted=None, **more):
    return {"comment": {"text": text}, "requestedAttributes": {attribute: wanted or {}}, **more}


def value(reply, attribute="TOXICITY"):
    return reply["attributeScores"][attribute]["summaryScore"]["value"]


def google(client, key=KEY):
    return discovery.build(
        "commentanalyzer",
        "v1alpha1",
        http=httplib2.Http(proxy_info=None),
        developerKey=key,
        discoveryServiceUrl=str(client.base_url.join("/$discovery/rest?version=v1alpha1")),
        static_discovery=False,
        cache_discovery=False,
    )


@pytest.fixture(scope="session")
def service(fast, tmp_path_factory):
    corrections = Corrections(tmp_path_factory.mktemp("feedback") / "kept.jsonl")
    made = service_of(fast, Policy(corrections=corrections), languages=["en"])
    made.warm_up()
    return made


@pytest.fixture
def kept(service):
    yield service.policy.corrections.path
    service.policy.corrections.path.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def client(service):
    with serving(App(service, [KEY]), headers={"Authorization": f"Bearer {KEY}"}) as client:
        yield client
