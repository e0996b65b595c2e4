"""A made-up corpus that any working model can learn."""

import csv
import random
from pathlib import Path

PLAIN = [
    *("the", "a", "we", "you", "this", "is", "are", "page", "edit", "river", "music", "today"),
    *("garden", "thanks", "good", "source", "read", "café", "train", "window", "story", "🙂"),
]
FIXTURES = Path(__file__).parent / "fixtures"
HUB = FIXTURES / "hub"
FAMILIES = ("bert", "distilbert", "roberta", "xlm_roberta", "multilingual_minilm")
INSULTS = ("idiot", "moron", "loser", "stupid")
THREATS = ("punch", "strangle")
NETWORKS = [f"{n}_{g}" for n in ("cnn", "bilstm") for g in ("word", "subword", "character", "byte")]
AWKWARD = [
    *(
        "",
        " \t ",
        "two\nlines\r\n",
        "🙂🙃",
        "a\0b",
        b"\xff\xfe bad \xc3",
        "\ud800",
        "没有空格的句子",
    ),
    *("e" + "\u0301" * 5000, "word " * 3000, "x" * 5000),
]


def corpus(count=300, seed=0):
    """Texts, and the labels "insult" and "threat". A fifth of the threat labels are unknown."""
    draw = random.Random(seed)
    texts, labels = [], {"insult": [], "threat": []}
    for row in range(count):
        words = draw.choices(PLAIN, k=draw.randint(2, 9))
        for label, marks in (("insult", INSULTS), ("threat", THREATS)):
            present = draw.random() < 0.4
            if present:
                words.insert(draw.randint(0, len(words)), draw.choice(marks))
            labels[label].append(None if label == "threat" and row % 5 == 0 else int(present))
        texts.append(" ".join(words))
    return texts, labels


def small(config, **training):
    """Overrides with which a network learns this corpus in seconds."""
    size = {"cnn.filters": 16} if config.startswith("cnn") else {"bilstm.units": 16}
    settings = {"epochs": 3, "learning_rate": 0.02, **training}
    return {"input.dimensions": 16, **size, **{f"training.{k}": v for k, v in settings.items()}}


def small_bert(prefix="", steps=10):
    sizes = {"layers": 1, "hidden": 64, "intermediate": 32, "max_tokens": 200}
    return {
        **{f"{prefix}encoder.{key}": value for key, value in sizes.items()},
        f"{prefix}pretraining.steps": steps,
        f"{prefix}training.epochs": 4,
        f"{prefix}training.learning_rate": 0.01,
    }


def as_flags(overrides):
    return [f"--set={key}={value}" for key, value in overrides.items()]


def write_csv(path, count=300, seed=0):
    texts, labels = corpus(count, seed)
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(
            [("text", *labels), *zip(texts, *labels.values(), strict=True)]
        )
    return path


def small_tasks(folder, hub=HUB):
    """Overrides for a task ensemble of two encoders."""
    related = write_csv(folder / "related.csv", 400, seed=3)
    return {
        "encoder.start": hub / "bert",
        "tasks.abuse.test": "",
        "tasks.hate.train": "",
        "tasks.offence.train": related,
        "tasks.offence.validation": "",
        "tasks.offence.label_columns": "threat",
        "training.learning_rate": 0.01,
        "joint.learning_rate": 0.005,
    }
