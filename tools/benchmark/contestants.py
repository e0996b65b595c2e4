"""How each tool is trained and loaded. Imports are late, since no environment has them all."""

import functools
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

Scorer = Callable[[list[str]], np.ndarray]
OURS = ("NBLR", "fast", "accurate", "multilingual")
EARLIER = "accurate, earlier"  # that of another checkout
BERTS = ("Detoxify", "Detoxify, sorted")
_BERT_BATCH = 16


def train_peers(work: Path, texts: Sequence[str], targets: Sequence[int]) -> None:
    import fasttext

    from tools.benchmark.peer_nblr import PeerNblr

    (work / "sklearn").write_bytes(pickle.dumps(PeerNblr(texts, np.array(targets))))
    lines = (f"__label__{y} {_words(text)}\n" for text, y in zip(texts, targets, strict=True))
    (work / "lines").write_text("".join(lines), encoding="utf-8")
    settings = {"wordNgrams": 2, "minn": 2, "maxn": 5, "dim": 16, "lr": 0.5, "epoch": 10}
    model = fasttext.train_supervised(str(work / "lines"), thread=1, verbose=0, **settings)
    model.save_model(str(work / "fasttext"))


def _words(text: str) -> str:
    return " ".join(text.lower().split())


def _ours(name: str, work: Path) -> Scorer:
    import mgel_tf

    model = mgel_tf.load(work / "nblr" if name == "NBLR" else name)
    return lambda texts: model.predict(texts)[:, 0]


def _sklearn(work: Path) -> Scorer:
    return pickle.loads((work / "sklearn").read_bytes()).predict


def _fasttext(work: Path) -> Scorer:
    import fasttext

    model = fasttext.load_model(str(work / "fasttext"))

    def score(texts: list[str]) -> np.ndarray:
        labels, chances = model.predict(list(map(_words, texts)))
        top = np.ravel(chances)
        return np.where(np.ravel(labels) == "__label__1", top, 1 - top)

    return score


def _profanity(_: Path) -> Scorer:
    from profanity_check import predict_prob

    return predict_prob


def _bert(by_length: bool, _: Path) -> Scorer:
    """Detoxify's `original` model. It pads a batch as it comes; sorting pads less."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, logging

    logging.set_verbosity_error()
    name = "unitary/toxic-bert"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name).eval()

    @torch.inference_mode()
    def score(texts: list[str]) -> np.ndarray:
        order = np.argsort([len(text) * by_length for text in texts], kind="stable")
        scores = np.empty(len(texts))
        for rows in np.split(order, range(_BERT_BATCH, len(texts), _BERT_BATCH)):
            batch = [texts[row] for row in rows]
            inputs = tokenizer(batch, return_tensors="pt", truncation=True, padding=True)
            scores[rows] = model(**inputs).logits.sigmoid()[:, 0].numpy()
        return scores

    return score


LOADERS: dict[str, Callable[[Path], Scorer]] = {
    "scikit-learn NBLR": _sklearn,
    "NBLR": functools.partial(_ours, "NBLR"),
    "fast": functools.partial(_ours, "fast"),
    "fastText": _fasttext,
    "alt-profanity-check": _profanity,
    "accurate": functools.partial(_ours, "accurate"),
    "multilingual": functools.partial(_ours, "multilingual"),
    EARLIER: functools.partial(_ours, "accurate"),
    BERTS[0]: functools.partial(_bert, False),
    BERTS[1]: functools.partial(_bert, True),
}
