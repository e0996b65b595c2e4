import json
import shutil

import httpx
import pytest
from huggingface_hub import errors

from tests.toy import HUB


@pytest.fixture
def hub(monkeypatch):
    """Serves the tiny checkpoints as `tiny/NAME`, and lists the (id, revision) of each request."""
    asked = []

    def download(repository, name, revision):
        asked.append((repository, revision))
        path = HUB / repository.removeprefix("tiny/") / name
        if not path.exists():
            reply = httpx.Response(404, request=httpx.Request("HEAD", "http://127.0.0.1"))
            raise errors.RemoteEntryNotFoundError("404", response=reply)
        return str(path)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return asked


@pytest.fixture
def edited(tmp_path):
    """A copy of a tiny checkpoint, with these settings in one of its files."""

    def edit(name, file="config.json", **settings):
        folder = shutil.copytree(HUB / name, tmp_path / name)
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | settings))
        return folder

    return edit
