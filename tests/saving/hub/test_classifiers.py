import json
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from sklearn.metrics import roc_auc_score

import mgel_tf
from mgel_tf import InputError
from mgel_tf.evaluation import audits
from mgel_tf.models import loading
from mgel_tf.serving.app import App
from mgel_tf.serving.reloading import Sources
from tests import toy
from tests.evaluation.test_audits import MADE_UP
from tests.serving.conftest import ANALYZE, asking, service_of, serving, value
from tests.toy import HUB

SIX = "toxicity", "severe_toxicity", "profanity", "threat", "insult", "identity_attack"
NAME, TEXTS = "hf://tiny/bert_classifier", toy.corpus(100, seed=5)[0]


@pytest.fixture(scope="module")
def detoxify():
    """A tiny checkpoint with Detoxify's architecture and labels."""
    model = mgel_tf.load(HUB / "bert_classifier")
    config = model.artifact.config
    config = replace(config, encoder=replace(config.encoder, start=NAME))
    return loading.build(replace(model.artifact, config=config))


@pytest.mark.parametrize(
    ("name", "labels", "columns"),
    [
        ("bert", SIX, range(6)),
        ("distilbert", ("hate",), [0]),
        ("roberta", ("insult", "threat"), [0, 2]),
        ("xlm_roberta", ("toxicity",), [0]),
    ],
)
def test_a_classifier_gives_pytorchs_scores_under_our_names(hub, tmp_path, name, labels, columns):
    theirs = json.loads((HUB / f"{name}_classifier" / "outputs.json").read_text())
    mgel_tf.load(f"hf://tiny/{name}_classifier").save(tmp_path / "copy")
    model = mgel_tf.load(tmp_path / "copy")
    assert model.labels == labels
    wanted = np.array(theirs["scores"])[:, list(columns)]
    np.testing.assert_allclose(model.predict(theirs["texts"]), wanted, atol=1e-5)


def test_tokens_past_the_checkpoints_length_are_read(detoxify):
    first, second = "the " * 55, "idiot " * 7 + "punch " * 30  # windows of 62 tokens, 55 apart
    windows = [first + "idiot " * 7, second]
    *each, whole = detoxify.predict([*windows, first + second])
    assert (each[1] > each[0] + 1e-3).any()
    np.testing.assert_allclose(whole, np.max(each, axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        ({"id2label": {"0": "LABEL_0", "1": "LABEL_1"}}, ("toxicity",)),
        ({"id2label": {"0": "Not Toxic", "1": "Toxic"}}, ("toxicity",)),
        ({"id2label": {"0": "nothate", "1": "hate"}}, ("hate",)),
        ({"id2label": {"0": "rude", "1": "muslim"}, "function_to_apply": "sigmoid"}, ("rude",)),
    ],
)
def test_what_is_no_abuse_is_no_label(edited, settings, labels):
    assert loading.read(edited("distilbert_classifier", **settings)).labels == labels


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("bert", {}, "BertForMaskedLM.*encoder.start"),
        ("xlm_roberta_classifier", {"problem_type": "regression"}, "problem_type"),
        ("bert_classifier", {"problem_type": None}, "which one is benign"),
        ("roberta_classifier", {"id2label": {"0": "a", "1": "b"}}, "id2label"),
    ],
)
def test_a_head_that_we_cannot_read_is_refused_by_name(edited, name, settings, message):
    with pytest.raises(InputError, match=message):
        mgel_tf.load(edited(name, **settings))


@pytest.mark.slow
def test_it_goes_on_learning_and_its_classes_still_exclude_one_another(cli, hub, tmp_path):
    rows = toy.write_csv(tmp_path / "rows.csv")
    quick = toy.as_flags({"training.learning_rate": 0.01})
    flags = "--init=hf://tiny/roberta_classifier", f"--train={rows}", f"--output={tmp_path}/m"
    assert cli("train", *flags, *quick).status == 0
    scores = mgel_tf.predict(["you idiot", "we punch", "idiot punch", "a garden"], tmp_path / "m")
    assert scores[0, 0] > 0.5 > scores[3, 0] and scores[1, 1] > 0.5 > scores[3, 1]
    assert scores.sum(axis=1).max() <= 1


def test_it_is_a_member_of_an_ensemble_with_fewer_labels(cli, hub, detoxify, tmp_path):
    config, rows = tmp_path / "two.toml", toy.write_csv(tmp_path / "rows.csv")
    config.write_text(f'kind = "mgel"\n[members]\nlinear.extends = "nblr"\nhub.model = "{NAME}"')
    assert not cli(
        "train", f"--config={config}", f"--train={rows}", f"--output={tmp_path}/m"
    ).status
    found = mgel_tf.load(tmp_path / "m").predict_outputs(TEXTS)["member_scores"]
    np.testing.assert_allclose(found[:, 1], detoxify.predict(TEXTS)[:, [4, 3]], atol=1e-6)


def test_it_is_a_teacher(cli, hub, detoxify, tmp_path):
    (tmp_path / "pile.txt").write_text("\n".join(TEXTS), "utf-8")
    teaching = f"--teacher={NAME}", f"--unlabelled={tmp_path}/pile.txt"
    assert not cli("train", *teaching, f"--output={tmp_path}/m").status
    student, wanted = mgel_tf.load(tmp_path / "m"), detoxify.predict(TEXTS)
    assert student.labels == SIX
    (cached,) = tmp_path.glob("m.training/teacher/**/*.npz")
    np.testing.assert_allclose(np.load(cached)["scores"], wanted, atol=1e-6)
    # Its random weights hardly tell texts apart, but each label has a level of its own.
    np.testing.assert_allclose(student.predict(TEXTS).mean(0), wanted.mean(0), atol=0.005)


def test_the_commands_take_it_as_any_model(cli, hub, detoxify, nblr_folder, tmp_path, monkeypatch):
    def build(artifact, real=loading.build):  # so that it is traced once
        return detoxify if artifact.same_as(detoxify.artifact) else real(artifact)

    monkeypatch.setattr(loading, "build", build)
    model, rows = f"--model={NAME}", toy.write_csv(tmp_path / "rows.csv", 60, seed=5)
    wanted = detoxify.predict(TEXTS[:60])
    lines = cli("predict", model, f"--input={rows}", "--format=jsonl").out.splitlines()
    found = [list(json.loads(line)["scores"].values()) for line in lines]
    np.testing.assert_allclose(found, wanted, atol=1e-5)

    ran = cli("evaluate", f"--model={nblr_folder}", f"--against={NAME}", f"--input={rows}")
    area = roc_auc_score(toy.corpus(60, seed=5)[1]["insult"], wanted[:, 4])
    assert ran.status == 0 and f"{area:.4f}" in ran.out
    assert cli("threshold", model, f"--input={rows}", "--precision=0.4").refused("--output")

    assert not cli("export", model, f"--output={tmp_path}/served").status
    bundle = tf.saved_model.load(f"{tmp_path}/served/1")
    served = bundle.signatures["serving_default"](text=tf.constant(TEXTS[:60]))
    np.testing.assert_allclose(served["scores"], wanted, atol=1e-5)

    def columns(corpus, *_):
        return [np.array(column, object) for column in MADE_UP[corpus]]

    monkeypatch.setattr(audits, "_columns", columns)
    ran = cli("audit", model, "--format=json")
    assert ran.status == 0 and set(json.loads(ran.out)) == {*audits.AUDITS, "warnings"}

    artifact, policy = Sources(NAME).read()
    with serving(App(service_of(loading.build(artifact), policy), [])) as client:
        reply = client.post(ANALYZE, json=asking(TEXTS[0], "INSULT")).json()
    assert value(reply, "INSULT") == pytest.approx(wanted[0, 4], abs=1e-5)
