"""How far hub checkpoints' outputs are from PyTorch's, on comments of many lengths.

tools/python -m tools.hub --peers=PYTHON [--texts=60] [CHECKPOINT ...]

PYTHON is that of an environment with tools/benchmark/requirements.txt.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import mgel_tf
from mgel_tf.data.readers.columns import KAGGLE_LABELS, fold
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.formatting import aligned
from mgel_tf.models.bert.encoders import Encoder
from mgel_tf.saving.hub.encoders import read_pretrained

_CORPUS = "jigsaw_toxic_part:validation"
_LONGEST = 1800  # bytes. Past 512 tokens PyTorch drops the rest, which we read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--texts", type=int, default=60)
    parser.add_argument("checkpoints", nargs="*", default=["unitary/toxic-bert"])
    flags = parser.parse_args()
    texts, table = (
        _comments(flags.texts),
        [["Checkpoint", "Texts", "Tokens", "Of", "Greatest difference"]],
    )
    for source in flags.checkpoints:
        command = [flags.peers, str(Path(__file__).with_name("reference.py")), source]
        reply = subprocess.run(
            command, input=json.dumps(texts), text=True, stdout=subprocess.PIPE, check=True
        )
        table.append([source, *_compared(source, json.loads(reply.stdout))])
    print(aligned(table))


def _comments(count: int) -> list[str]:
    """Half of them abusive, and each half evenly spread from the shortest to the longest."""
    rows, chosen = read_examples(_CORPUS, ReadOptions()), []
    for side in (0, 1):
        own = rows.take(rows.targets[:, 0] == side).texts
        ordered = sorted((text for text in own if len(text) <= _LONGEST), key=len)
        chosen += [ordered[n] for n in np.linspace(0, len(ordered) - 1, count // 2, dtype=int)]
    return [text.decode() for text in chosen]


def _compared(source: str, theirs: dict[str, Any]) -> list[str]:
    lengths = np.array([len(ids) for ids in theirs["ids"]])
    whole = lengths < 512
    texts = [text for text, fits in zip(theirs["texts"], whole, strict=True) if fits]
    if "scores" in theirs:
        model = mgel_tf.load(f"hf://{source}")
        classes = [KAGGLE_LABELS.get(name, name) for name in map(fold, theirs["classes"])]
        wanted = np.array(theirs["scores"])[:, [classes.index(name) for name in model.labels]]
        of, ours = "scores", model.predict(texts)
    else:
        of, ours, wanted = "mean vectors", _vectors(source, texts), np.array(theirs["vector"])
    tokens = f"{lengths[whole].min()} to {lengths[whole].max()}"
    return [str(len(texts)), tokens, of, f"{np.abs(ours - wanted[whole]).max():.1e}"]


def _vectors(source: str, texts: list[str]) -> np.ndarray:
    encoder = Encoder(read_pretrained(source))
    network = encoder.network()
    each = (network(encoder.inputs(tf.constant([text]), encoder.max_length)) for text in texts)
    return np.array([np.mean(own["sequence_output"][0], axis=0) for own in each])


if __name__ == "__main__":
    main()
