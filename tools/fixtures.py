"""Adds the tiny models and the encoder that the current formats' fixtures lack.

tools/python -m tools.fixtures [models] [encoder]

One that is there is never made again: it stands for what users have stored.
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import mgel_tf
from mgel_tf.cli.main import main as command
from mgel_tf.models.bert.encoders import Encoder
from mgel_tf.models.classifier import Classifier
from mgel_tf.saving import encoder_folder, model_folder
from tests import toy
from tests.models.recipes import NAMES, recipe

_HUB = Path("hub")  # a config keeps its paths, so they are relative
_ROWS = 3000
_TEXTS = (
    *("", "You IDIOT!", "<b>you</b> 1d10t &amp; m o r o n", "we punch the café\nwindow 🙂 没有"),
    "we read this good story today " * 12 + "loser",
)


def models() -> None:
    for name in (*NAMES, "hub_classifier"):
        folder = toy.FIXTURES / f"format_{model_folder.FORMAT_VERSION}" / name
        if not folder.exists():
            model = _model(name)
            model.save(folder)
            _write(folder / "scores.json", model.predict(_TEXTS))


def _model(name: str) -> Classifier:
    if name == "hub_classifier":
        start, overrides = _HUB / "roberta_classifier", {"training.learning_rate": 0.01}
        return mgel_tf.train(None, *toy.corpus(_ROWS), overrides=overrides, init=start)
    config, overrides = recipe(name, Path(), _HUB)
    return mgel_tf.train(config, *toy.corpus(_ROWS), overrides=overrides)


def encoder() -> None:
    folder = toy.FIXTURES / f"encoder_{encoder_folder.FORMAT_VERSION}"
    if folder.exists():
        return
    settings = {"encoder.start": _HUB / "roberta", "encoder.word_positions": True}
    settings |= {"pretraining.steps": 20, "pretraining.learning_rate": 0.01}
    places = f"--train={toy.write_csv(Path('rows.csv'))}", f"--output={folder}", "--work_dir=work"
    if command(["pretrain", "--config=bert", *places, *toy.as_flags(settings)]):
        sys.exit(1)
    made = Encoder(encoder_folder.read(str(folder)))
    outputs = made.network()(made.inputs(np.array(_TEXTS, object), 32))
    _write(folder / "vectors.json", np.array(outputs["sequence_output"][:, 1]))


def _write(path: Path, rows: np.ndarray) -> None:
    found = dict(zip(_TEXTS, rows.astype(float).round(7).tolist(), strict=True))
    path.write_text(json.dumps(found, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(toy.HUB, _HUB)
        for part in sys.argv[1:] or ["models", "encoder"]:
            {"models": models, "encoder": encoder}[part]()
