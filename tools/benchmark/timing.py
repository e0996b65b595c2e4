"""One tool in a process of its own. It imports nothing of ours unless it is ours.

python -m tools.benchmark.timing WORK [NAME [CHECKOUT]]

With a name, it answers each JSON line of texts with their scores and the time that they took.
Without one, it trains the peers.
"""

import json
import resource
import sys
import time
from pathlib import Path

from tools.benchmark.contestants import LOADERS, Scorer, train_peers


def gigabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def answer(score: Scorer) -> None:
    for line in sys.stdin:
        texts, began = json.loads(line), time.perf_counter()
        scores = score(texts)
        seconds = time.perf_counter() - began
        memory = gigabytes(resource.getrusage(resource.RUSAGE_SELF))
        reply = {"seconds": seconds, "scores": scores.tolist(), "memory": memory}
        print(json.dumps(reply), flush=True)


def main(work: str, name: str = "", *checkout: str) -> None:
    if name:
        sys.path[:0] = checkout
        answer(LOADERS[name](Path(work)))
    else:
        train_peers(Path(work), *json.loads(Path(work, "train.json").read_bytes()))


if __name__ == "__main__":
    main(*sys.argv[1:])
