"""Serves a model over HTTP: our own API and page, and Perspective's, OpenAI's and TF Serving's.

usage: mgel-tf serve [--model=NAME|DIR] [--host=127.0.0.1] [--port=8080] [--policy=FILE]

API keys come from MGEL_API_KEYS, with commas, and from --keys_file. SIGHUP reads the model and
the policy again, and SIGTERM stops the server.
"""

import gc
import importlib
import ipaddress
import logging
import os
import signal
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from mgel_tf.cli import options
from mgel_tf.data.readers.files import reading
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.models import loading
from mgel_tf.serving import perspective, reloading
from mgel_tf.serving.app import App
from mgel_tf.serving.connections import Server
from mgel_tf.serving.lanes import Lanes
from mgel_tf.serving.service import Service

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    flags.DEFINE_string("host", "127.0.0.1", "the address to listen on", values)
    flags.DEFINE_integer("port", 8080, "0 takes any that is free", 0, 65535, values)
    options.define_policy(values)
    flags.DEFINE_string(
        "feedback", None, "a .jsonl file for corrections; else the policy's", values
    )
    flags.DEFINE_string("keys_file", None, "API keys, one to a line", values)
    flags.DEFINE_bool("allow_anyone", False, "serve beyond this machine without keys", values)
    flags.DEFINE_list("languages", None, "those a request may name; else the model's", values)
    flags.DEFINE_integer("max_waiting", 1000, "requests in a queue, before 429", 1, None, values)
    flags.DEFINE_bool("onednn", False, "quicker on some processors, but memory grows", values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments, "host")
    keys = _keys(values.keys_file)
    sources = reloading.Sources(values.model, values.skip_quotes, values.policy, values.feedback)
    with _bound(values.host, values.port, anywhere=bool(keys) or values.allow_anyone) as listener:
        start_reloading = reloading.listen_for_sighup()
        app = App(_service(sources, values), keys)
        _describe(app.service)
        server = Server(app)
        signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises it again when it is done
        start_reloading(app, sources)
        listener.listen()
        host, port = listener.getsockname()[:2]
        log.info("Ready at http://%s:%d", f"[{host}]" if ":" in host else host, port)
        server.run([listener])
    # Every reply is sent. A reload, or the text of a client that has gone, may still be at work,
    # and TensorFlow cannot be interrupted.
    os._exit(0)


def _service(sources: reloading.Sources, values: flags.FlagValues) -> Service:
    artifact, policy = sources.read()
    _prepare_process(values.onednn)
    service = Service(
        loading.build(artifact),
        sources.name,
        reloading.version_of(artifact),
        policy,
        values.languages,
        Lanes(values.max_waiting),
    )
    service.warm_up()
    return service


def _prepare_process(onednn: bool) -> None:
    """So that a short comment waits for no other work, and memory stays flat."""
    # oneDNN keeps a kernel for each shape of input, in each of the threads below.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(onednn))
    # TensorFlow has a thread to a core for all its graphs, and one long text can hold them all.
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(max(os.cpu_count() or 1, 16)))
    sys.setswitchinterval(0.0005)  # a request takes Python's lock some dozens of times
    importlib.import_module("mgel_tf.models.classifier")
    gc.freeze()  # else each collection would stop every thread to search TensorFlow's modules
    logging.getLogger("mgel_tf.data.readers").setLevel(logging.ERROR)  # they quote an opened file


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


def _describe(service: Service) -> None:
    artifact, corrections = service.model.artifact, service.policy.corrections
    log.info("Serving %s, version %s", service.name, service.version)
    labels = {name: perspective.label_for(name, artifact.labels) for name in perspective.PRODUCTION}
    answered = (f"{name} is {quoted(label)}" for name, label in labels.items() if label)
    log.info("For Perspective's clients, %s", ", ".join(answered))
    if lacking := [name for name, label in labels.items() if not label]:
        log.info("It cannot answer %s, and leaves them out", ", ".join(lacking))
    if raw := [label for label in artifact.labels if label not in artifact.scales]:
        log.warning("Perspective's scale is missing for %s; `threshold` fits it", listed(raw))
    kept = "are not kept (--feedback)" if corrections is None else f"go to {corrections.path}"
    log.info("Corrections %s", kept)
