import json

import numpy as np
import pytest

import mgel_tf
from mgel_tf.models import loading
from mgel_tf.models.mgel import learning, weights
from mgel_tf.models.mgel.config import PAPER_MEMBERS
from mgel_tf.models.nblr import learning as nblr_learning
from mgel_tf.models.registry import load_config
from mgel_tf.workflows.cascade import with_level
from tests import toy

TWO = 'kind = "mgel"\n[members]\nwords.extends = "nblr"\nletters.extends = "nblr"\n'
TWO += "words.ngrams.character_sizes = [0, 0]\nletters.ngrams.word_sizes = [0, 0]\n"


@pytest.fixture
def train(cli, tmp_path):
    (tmp_path / "two.toml").write_text(TWO)
    rows = toy.write_csv(tmp_path / "rows.csv")
    fixed = f"--config={tmp_path}/two.toml", f"--train={rows}", f"--output={tmp_path}/model"
    return lambda *words: cli("train", *fixed, *words)


def test_the_published_ratios_give_equation_1():
    assert weights.paper_weights(PAPER_MEMBERS, 0.2, 0.2, 0.9) == pytest.approx(
        [0.18, 0.18, 0.54, 0.1]
    )


@pytest.mark.parametrize(("names", "count"), [(PAPER_MEMBERS, 66 * 11), ("abc", 66)])
def test_every_candidate_sums_to_one(names, count):
    assert weights.candidates(names).sum(axis=1) == pytest.approx(np.ones(count))


def test_the_search_finds_the_mix_that_cancels_noise():
    random, targets = np.random.RandomState(0), np.float32([0, 1] * 200 + [np.nan])
    noise = random.randn(401, 3) * 3
    errors = np.c_[noise, -noise @ [0.18, 0.18, 0.54] / 0.1]
    found = weights.search(PAPER_MEMBERS[::-1], (targets[:, None] + errors)[:, ::-1], targets)
    assert found[::-1] == pytest.approx([0.18, 0.18, 0.54, 0.1])


def test_an_override_reaches_one_member():
    members = load_config("mgel_tiny", {"members.byte.encoder.layers": 3}).members
    assert (members["byte"].encoder.layers, members["subword"].encoder.layers) == (3, 1)
    assert (members["byte"].encoder.granularity, members["byte"].encoder.hidden) == ("byte", 64)
    with pytest.raises(mgel_tf.InputError, match="member 'byte': unknown config key"):
        load_config("mgel", {"members.byte.encoder.layer": 3})


def test_a_saved_member_is_copied_in_with_its_labels_in_any_order(train, tmp_path):
    texts, labels = toy.corpus(seed=7)
    saved = mgel_tf.train("nblr", [f"{t} x" for t in texts], dict(reversed(labels.items())))
    saved.save(tmp_path / "saved")
    assert "Weights for 'threat'" in train(f"--set=members.words.model={tmp_path}/saved").err
    (tmp_path / "saved").rename(tmp_path / "gone")
    members = mgel_tf.load(tmp_path / "model").outputs(np.array([b"idiot"], object))[
        "member_scores"
    ]
    np.testing.assert_allclose(members[0, 0], saved.predict(["idiot"])[0, ::-1], atol=1e-6)


def test_a_member_that_saw_the_validation_rows_or_lacks_a_label_is_refused(train, nblr_folder):
    assert train(f"--set=members.words.model={nblr_folder}").refused("validation texts")
    other = toy.HUB / "distilbert_classifier"
    assert train(f"--set=members.words.model={other}").refused("labels 'hate'", "lacks 'insult'")


def test_the_guard_holds_behind_a_normaliser(cli, train, tmp_path):
    texts, labels = toy.corpus()
    dressed = [f"<b>{text}</b> &amp; https://example.org/a" for text in texts]
    mgel_tf.train("nblr", dressed, labels).save(tmp_path / "saved")
    rows = [
        {"text": t, "insult": i, "threat": h}
        for t, i, h in zip(dressed, *labels.values(), strict=True)
    ]
    (tmp_path / "held.jsonl").write_text("\n".join(map(json.dumps, rows)))
    words = f"--validation={tmp_path}/held.jsonl", "--set=normalise=true"
    assert train(*words, f"--set=members.words.model={tmp_path}/saved").refused("validation texts")


def test_a_cascade_is_calibrated_weighed_and_tuned_on_what_it_serves(train, tmp_path, monkeypatch):
    def search(names, scores, targets, real=weights.search):
        searched.append(scores)
        return real(names, scores, targets)

    searched, held = [], toy.write_csv(tmp_path / "held.csv", 100, seed=5)
    monkeypatch.setattr(learning, "search", search)
    short = {"windows.size": 32, "windows.overlap": 8, "windows.tail": 0, "normalise": True}
    keys = {"ensemble.first": "words", "ensemble.max_auc_loss": 0.002, "calibrate": True}
    train(f"--validation={held}", *toy.as_flags(short | keys))
    artifact = loading.read(tmp_path / "model")
    served = loading.build(with_level(artifact, 0)).predict_outputs(toy.corpus(100, seed=5)[0])
    np.testing.assert_allclose(np.stack(searched, axis=2), served["member_scores"], atol=1e-6)
    assert artifact.config.ensemble.clear_below > 0


def test_a_finished_member_is_not_trained_again(train, monkeypatch):
    def only_words(start, *rest, real=nblr_learning.fit):
        if start.config.ngrams.word_sizes == (0, 0):
            raise KeyboardInterrupt
        return real(start, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(nblr_learning, "fit", only_words)
        assert train().status == 130
    said = train().err
    assert "the member letters" in said and "the member words" not in said


def test_replacing_an_ensemble_leaves_no_old_member(train, tmp_path):
    train()
    train("--overwrite", "--set=members.words.nblr.c=9")
    assert loading.read(tmp_path / "model").members["words"].config.nblr.c == 9
    first, second = (tmp_path / "model" / "members").iterdir()
    first.rename(tmp_path / "away")
    second.rename(first)
    with pytest.raises(mgel_tf.InputError, match="damaged"):
        mgel_tf.load(tmp_path / "model")


def test_an_experiment_gives_each_members_figures(cli, train, tmp_path):
    flags = f"--configs={tmp_path}/two.toml", f"--corpus={tmp_path}/rows.csv", "--seeds=1"
    cli("experiment", *flags, "--label_columns=insult", f"--output={tmp_path}/out")
    lines = json.loads((tmp_path / "out" / "results.json").read_text())["summary"]
    assert [line["name"] for line in lines] == ["two", "two / words", "two / letters"]
    assert lines[0]["parameters"] == lines[1]["parameters"] + lines[2]["parameters"]


def test_an_experiment_measures_members_behind_the_normaliser(cli, train, tmp_path):
    texts, labels = toy.corpus(100, seed=5)
    hidden = ("".join(f"&#{ord(letter)};" for letter in text) for text in texts)
    rows = (f"{text},{y}" for text, y in zip(hidden, labels["insult"], strict=True))
    (tmp_path / "test.csv").write_text("\n".join(["text,insult", *rows]))
    flags = f"--configs={tmp_path}/two.toml", "--seeds=1", "--set=normalise=true"
    flags += f"--train={tmp_path}/rows.csv", f"--test={tmp_path}/test.csv"
    cli("experiment", *flags, "--label_columns=insult", f"--output={tmp_path}/out")
    ((run,),) = json.loads((tmp_path / "out" / "results.json").read_text())["runs"].values()
    assert [own["labels"]["insult"]["roc_auc"] > 0.95 for own in run["members"].values()] == [1, 1]
