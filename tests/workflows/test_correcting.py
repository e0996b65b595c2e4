import json
import random
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

import mgel_tf
from mgel_tf.config.sections import Windows
from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.flagging import flagged
from mgel_tf.models import loading, phrase_shifts
from mgel_tf.models.registry import config_from
from mgel_tf.workflows import correcting
from mgel_tf.workflows.init import starting_point
from tests import toy

CORRECTIONS = {
    "we read the story today": 1,
    "Good music. Read this page!": 1,
    "🙂": 1,
    "stupid train window": 0,
    "Thanks. A moron edit. We punch a source.": 0,
}
NEIGHBOURS = ["we read the page today", "Good music.", "stupid window", "you moron", "we punch"]


def as_model(nblr, kind):
    """With sentence windows, and the label "toxicity" where the toy corpus has "insult"."""
    cut = Windows(sentences=True)

    def renamed(own):
        members = {name: renamed(member) for name, member in own.members.items()}
        config = replace(own.config, windows=cut)
        return replace(own, labels=("toxicity", "threat"), members=members, config=config)

    if kind == "nblr":
        return loading.build(renamed(nblr.artifact))
    network = loading.read(toy.FIXTURES / "format_1" / "cnn_word")
    members = {"network": network, "linear": nblr.artifact}
    config = config_from(
        {
            "kind": "mgel",
            "members": {name: {"model": name} for name in members},
            "ensemble": {"first": "linear", "clear_below": 0.1} if kind == "cascade" else {},
        }
    )
    arrays = {"shares": np.full((2, 2), 0.5, "f4")}
    return loading.build(
        renamed(replace(nblr.artifact, config=config, members=members, arrays=arrays))
    )


@pytest.fixture(scope="module", params=["ensemble", "cascade"])
def start(request, nblr):
    return as_model(nblr, request.param)


def flags(model, texts):
    return flagged(model.predict(texts), model.thresholds).tolist()


def test_corrections_take_and_drag_nothing_along(start, tmp_path):
    mgel_tf.train(None, list(CORRECTIONS), CORRECTIONS.values(), init=start).save(tmp_path / "m")
    new, others = mgel_tf.load(tmp_path / "m"), [*NEIGHBOURS, *toy.corpus(seed=2)[0]]
    assert flags(new, list(CORRECTIONS)) == list(CORRECTIONS.values())
    assert flags(start, list(CORRECTIONS))[:4] == [False, False, False, True]
    kept = np.equal(flags(new, others), flags(start, others))
    assert kept[: len(NEIGHBOURS)].all() and kept.mean() > 0.99
    alike = ["WE READ THE STORY, TODAY!!", "so we read the story today", "A garden. " * 40 + "🙂"]
    assert all(flags(new, [*alike, "stupid train window idiot", "stupid train window. Loser."]))
    assert flags(new, ["Stupid train window!"]) == [False]
    assert new.explain(["🙂"])[0][0]["weight"] > 1
    assert np.isfinite(new.predict(toy.AWKWARD)).all()


def test_a_new_label_is_learned_and_the_old_scores_stay(start):
    draw = random.Random(0)
    texts = toy.corpus(80, seed=5)[0]
    texts = [text.replace("river", "") + " river" * (n % 2) for n, text in enumerate(texts)]
    new = mgel_tf.train(None, texts, {"spam": [0, 1] * 40}, init=start, add_labels=True)
    others = [" ".join(draw.sample(toy.PLAIN + ["idiot"], 5)) for _ in range(200)]
    scores = new.predict(others)
    assert new.labels == (*start.labels, "spam") and new.thresholds[2] == 0.5
    np.testing.assert_allclose(scores[:, :2], start.predict(others), atol=1e-6)
    assert np.mean((scores[:, 2] > 0.5) == ["river" in text for text in others]) > 0.95


def test_a_lone_encoder_takes_corrections_and_labels_with_its_weights_as_they_were():
    start = loading.load(toy.FIXTURES / "format_1" / "enhanced_bert_detectors")
    texts, labels = toy.corpus(60, seed=5)
    answers = {"own": labels["insult"], "threat": [1, *[None] * 59]}
    new = mgel_tf.train(None, texts, answers, init=start, add_labels=True)
    assert correcting.are_right(new.artifact, Examples.of(texts, answers)).all()
    old, arrays = start.artifact.arrays, new.artifact.arrays
    assert all(
        np.array_equal(old[k], arrays[k][..., :2] if "/head/" in k else arrays[k]) for k in old
    )


def test_the_command_says_which_took_and_a_later_answer_undoes_one(cli, nblr, tmp_path):
    as_model(nblr, "nblr").save(tmp_path / "0")

    def train(number, *rows):
        (path := tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, rows)))
        words = (
            f"--init={tmp_path}/{number}",
            f"--train={path}",
            f"--output={tmp_path}/{number + 1}",
        )
        return cli("train", *words).out

    yes, no = {"text": "good music", "toxicity": 1, "threat": 1}, {"toxicity": 0}
    shown = train(0, yes, {"text": "Thanks. Good music.", **no}, {"text": "a page", **no})
    counts = "Of the 3 rows, 2 were right before, and 2 are now"
    assert shown == f"{counts}\nTook:\n  good music\nDid not take:\n  Thanks. Good music.\n"
    assert "Took:\n  good music" in train(1, yes, {"text": "good music", **no})
    assert not any(flags(mgel_tf.load(tmp_path / "2"), ["good music", "very good music"]))


def test_the_command_adds_labels_by_their_names(cli, nblr_folder, tmp_path):
    rows = [f"{'spam' if n % 2 else 'fine'},{text}" for n, text in enumerate(toy.corpus(20)[0])]
    (path := tmp_path / "rows.csv").write_text("\n".join(["label,text", *rows]))
    words = "train", f"--train={path}", f"--output={tmp_path}/m", "--add_labels"
    assert cli(*words).refused("--init")
    words += (f"--init={nblr_folder}",)
    assert cli(*words, "--positive=spam,fine").refused("rename 'label'")
    assert "and 20 are now" in cli(*words, "--positive=spam").out
    assert loading.read(tmp_path / "m").labels == ("insult", "threat", "spam")
    path.write_text("text,advert\nbuy,1\nbuy now,1\n")
    assert cli(*words, "--overwrite").refused("'advert' has 2 rows with it and 0 without")


def test_a_pile_of_errors_is_no_sample_of_the_posts(nblr):
    texts, _ = toy.corpus(120, seed=8)
    wrong = (nblr.predict(texts)[:, 0] < 0.5).tolist()
    new = mgel_tf.train(None, texts, wrong, init=nblr).artifact
    np.testing.assert_array_equal(new.arrays["biases"], nblr.artifact.arrays["biases"])


def test_fine_tuning_is_in_float32_unless_told():
    network = loading.read(toy.FIXTURES / "format_1" / "cnn_word")
    half = starting_point(network, None, {"training.precision": "mixed_bfloat16"})
    assert half.config.training.precision == "mixed_bfloat16"
    assert starting_point(half, None, {}).config.training.precision == "float32"


def test_stored_phrases_keep_their_keys_and_their_reach():
    keys = phrase_shifts.keys_of(tf.constant(["We'll  EAT, it🙂", "well eat it 🙂"])).numpy()
    assert keys.tolist() == [1277215812078331175] * 2
    texts = [
        f"{head} well eat it 🙂 {tail}" for head, tail in (("", ""), ("so", ""), ("never", ""))
    ]
    arrays = {phrase_shifts.KEYS: keys[:1], phrase_shifts.SHIFTS: np.float32([[5, -5]])}
    found = phrase_shifts.shifts_of(tf.constant([*texts, "well eat it"]), arrays)
    np.testing.assert_allclose(found, [[5, -5], [3.2, 0], [0, 0], [0, 0]], atol=1e-5)
