"""How time and memory grow with the job, and what a start costs."""

import csv
import functools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import mgel_tf
from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from tools.benchmark.timing import gigabytes

TWEETS = "waseem_twitter:train"
_LONGEST = 1_000_000


def start(model: str) -> None:
    commands = ("-m", "mgel_tf", "predict", f"--model={model}", "hi"), ("-c", "import tensorflow")
    rounds = [[measured(*command)[0] for command in commands] for _ in range(7)]
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    print(f"predict {ours:.2f} s, import tensorflow {bare:.2f} s: {ours / bare:.2f}x")


def length(name: str) -> None:
    model, texts = mgel_tf.load(name), read_examples(TWEETS, ReadOptions()).texts
    whole = b" ".join(random.Random(0).choices(texts, k=_LONGEST // 20))
    calls = [functools.partial(model.predict, [whole[:n]]) for n in (_LONGEST // 10, _LONGEST)]
    short, long = (min(timeit.repeat(call, number=1, repeat=2)) for call in calls)
    print(f"100 KB {short:.3f} s, 1 MB {long:.3f} s: {long / short:.1f}x")


def rows(command: str, most: int, *flags: str) -> None:
    examples, results = read_examples(TWEETS, ReadOptions()), []
    for count in (most // 10, most):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "rows.csv")
            with source.open("w", encoding="utf-8", newline="") as stream:
                csv.writer(stream).writerows(made_up_rows(examples, count))
            flag, output = ("input", "out.jsonl") if command == "predict" else ("train", "model")
            files = f"--{flag}={source}", f"--output={folder}/{output}"
            results.append(measured("-m", "mgel_tf", command, *files, *flags))
        print(f"{count:,} rows: {results[-1][0]:.0f} s, {results[-1][1]:.2f} GB at the peak")
    (few_seconds, few_peak), (seconds, peak) = results
    print(f"time {seconds / few_seconds:.2f}x, memory {peak / few_peak:.2f}x")


def made_up_rows(examples: Examples, count: int) -> Iterator[tuple[str, object]]:
    """Distinct rows. Each is a corpus's row with a fifth of its words redrawn, and a new name."""
    draw = random.Random(0)
    texts = [text.decode().split() for text in examples.texts]
    words = [word for text in texts for word in text]
    yield "text", "label"
    for _ in range(count):
        row = draw.randrange(len(texts))
        text = [draw.choice(words) if draw.random() < 0.2 else word for word in texts[row]]
        yield f"@u{draw.getrandbits(24):x} {' '.join(text)}", int(examples.targets[row, 0])


def measured(*arguments: str) -> tuple[float, float]:
    """The seconds of a Python process, and its peak memory in GB."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"python {' '.join(arguments)} failed")
    return time.perf_counter() - began, gigabytes(usage)
