import contextlib
import socket
import threading

import httpx
import pytest
import uvicorn

from mgel_tf.serving.app import App
from mgel_tf.serving.feedback import Feedback
from mgel_tf.serving.service import Service

KEY = "open-sesame"


@contextlib.contextmanager
def serving(app, **options):
    """A real server on loopback, and a client of it."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=120, **options) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def service(fast, tmp_path_factory):
    return Service(fast, Feedback(tmp_path_factory.mktemp("feedback") / "kept.jsonl"), ["en"])


@pytest.fixture
def kept(service):
    service.feedback.path.unlink(missing_ok=True)
    return service.feedback.path


@pytest.fixture(scope="session")
def client(service):
    with serving(App(service, [KEY]), headers={"Authorization": f"Bearer {KEY}"}) as client:
        yield client
