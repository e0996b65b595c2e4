"""Serves a model over HTTP: our own API and page, and Perspective's, OpenAI's and TF Serving's.

usage: mgel-tf serve [--model=NAME|DIR] [--host=127.0.0.1] [--port=8080] [--feedback=FILE]

API keys come from MGEL_API_KEYS, with commas, and from --keys_file.
"""

import ipaddress
import logging
import os
import signal
import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from absl import flags

from mgel_tf.cli import options
from mgel_tf.data.readers.files import reading
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.models import loading
from mgel_tf.saving.artifact import Artifact
from mgel_tf.serving import perspective
from mgel_tf.serving.app import App
from mgel_tf.serving.feedback import Feedback
from mgel_tf.serving.service import Service

log = logging.getLogger(__name__)

_GRACE_SECONDS = 60


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    flags.DEFINE_string("host", "127.0.0.1", "the address to listen on", values)
    flags.DEFINE_integer("port", 8080, "0 takes any that is free", 0, 65535, values)
    flags.DEFINE_string("feedback", None, "a .jsonl file that keeps corrections", values)
    flags.DEFINE_string("keys_file", None, "API keys, one to a line", values)
    flags.DEFINE_bool("allow_anyone", False, "serve beyond this machine without keys", values)
    flags.DEFINE_list("languages", None, "those to accept; en for a built-in model", values)
    flags.DEFINE_integer("max_waiting", 1000, "requests in a queue, before 429", 1, None, values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "host")
    keys, artifact = _keys(values.keys_file), loading.read(values.model, values.skip_quotes)
    languages = ["en"] * (values.model in loading.PRESETS)
    if values.languages is not None:
        languages = [language.lower() for language in values.languages]
    with _bound(values.host, values.port, anywhere=bool(keys) or values.allow_anyone) as listener:
        feedback = Feedback(Path(values.feedback)) if values.feedback else None
        app = App(Service(loading.build(artifact), feedback, languages, values.max_waiting), keys)
        _describe(artifact, feedback)
        # No access log, since a key may stand in the URL.
        config = uvicorn.Config(
            app, access_log=False, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS
        )
        server = uvicorn.Server(config)
        signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises it again when it is done
        listener.listen()
        host, port = listener.getsockname()[:2]
        log.info("Ready at http://%s:%d", f"[{host}]" if ":" in host else host, port)
        server.run([listener])


def _keys(path: str | None) -> list[str]:
    keys = os.environ.get("MGEL_API_KEYS", "").replace(",", " ").split()
    if path is None:
        return keys
    with reading(path):
        lines = [line.strip() for line in Path(path).read_text("utf-8-sig").splitlines()]
    # Else the words of a comment would become keys.
    found = [line for line in lines if line and not line.startswith("#")]
    if not found or any(len(line.replace(",", " ").split()) > 1 for line in found):
        raise InputError(f"{path} must have one key to a line, and at least one")
    return keys + found


def _bound(host: str, port: int, anywhere: bool) -> socket.socket:
    """Bound before the model loads, so that a port in use is found at once. It does not listen."""
    try:
        family, kind, protocol, _, address = min(
            socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        )
        if not anywhere and not ipaddress.ip_address(address[0]).is_loopback:
            raise InputError(
                f"{host} reaches beyond this machine; set MGEL_API_KEYS or --keys_file, or give"
                " --allow_anyone"
            )
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"cannot listen on {host}:{port} ({error}); see --host and --port"
        ) from error
    return listener


def _describe(artifact: Artifact, feedback: Feedback | None) -> None:
    labels = {name: perspective.label_for(name, artifact.labels) for name in perspective.PRODUCTION}
    answered = (f"{name} is {quoted(label)}" for name, label in labels.items() if label)
    log.info("For Perspective's clients, %s", ", ".join(answered))
    if lacking := [name for name, label in labels.items() if not label]:
        log.info("It cannot answer %s", ", ".join(lacking))
    if raw := [label for label in artifact.labels if label not in artifact.scales]:
        log.warning("%s are not on Perspective's scale; `threshold` puts them on it", listed(raw))
    log.info(
        "Corrections %s", f"go to {feedback.path}" if feedback else "are not kept (--feedback)"
    )
