"""The memory of reloads, and of an export under TF Serving's largest batch."""

import asyncio
import dataclasses
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from mgel_tf.models import loading
from mgel_tf.saving import model_folder
from mgel_tf.serving.service import COMMENT_BYTES
from tools.load.client import Server, line_with, started, watching_memory
from tools.load.traffic import long_comment, texts_of

_CLIENTS = 4


async def reload(model: str, reloads: int | None) -> None:
    """Each version has another threshold, so that its graph is built anew."""
    artifact, texts = loading.read(model), texts_of("waseem_twitter:validation")
    statuses: Counter[int] = Counter()
    versions, times = set(), []

    async def client(server: Server) -> None:
        async with server.connection() as post:
            while True:
                text, start = texts[statuses.total() % len(texts)], time.perf_counter()
                status, reply = await post("/v1/predict", {"texts": [text]})
                times.append(1000 * (time.perf_counter() - start))
                statuses[status] += 1
                versions.add(reply.get("version"))
                await asyncio.sleep(0.1)

    with tempfile.TemporaryDirectory() as scratch:
        model_folder.write(artifact, folder := Path(scratch, "model"), overwrite=False)
        with started(f"--model={folder}") as server:
            async with asyncio.TaskGroup() as group:  # a broken connection ends the run
                clients = [group.create_task(client(server)) for _ in range(_CLIENTS)]
                for number in range(1, (reloads or 20) + 1):
                    thresholds = (number / (number + 1.5), *artifact.thresholds[1:])
                    old, artifact = artifact, dataclasses.replace(artifact, thresholds=thresholds)
                    await asyncio.to_thread(model_folder.amend, artifact, folder, old)
                    server.process.send_signal(signal.SIGHUP)
                    await asyncio.to_thread(line_with, server.process, "eloaded")
                    await asyncio.sleep(2)
                    print(f"reload {number}: {server.megabytes():.0f} MB", flush=True)
                for own in clients:
                    own.cancel()
    print(f"{len(versions)} versions, statuses {dict(statuses)}, slowest {max(times):.0f} ms")
    sys.exit(set(statuses) != {200})


async def export(model: str, count: int | None) -> None:
    pool = texts_of("jigsaw_toxic_part:validation")
    texts = [long_comment(pool, COMMENT_BYTES, seed) for seed in range(count or 1024)]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mgel_tf", "export", f"--model={model}"]
        version = subprocess.check_output([*command, f"--output={folder}"], text=True).strip()
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            print(fresh.apply(_one_batch, (version, texts)))


def _one_batch(version: str, texts: list[str]) -> str:
    import tensorflow as tf
    import tensorflow_text  # noqa: F401

    bundle = tf.saved_model.load(version)
    serve = bundle.signatures["serving_default"]
    serve(text=tf.constant(["a first text"]))
    start = time.monotonic()
    with watching_memory(os.getpid()) as samples:
        refused = serve(text=tf.constant(texts))["refused"].numpy().sum()
    return (
        f"{len(texts):,} texts in {time.monotonic() - start:.0f} s, {refused} refused:"
        f" {max(samples) - samples[0]:.0f} MB above the idle {samples[0]:.0f} MB"
    )
