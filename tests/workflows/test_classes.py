"""One of several classes, from a file to each kind's scores and to every kind of result."""

import csv
import io
import json

import numpy as np
import pytest
from scipy import sparse, special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import mgel_tf
from mgel_tf.data.examples import Examples
from mgel_tf.models.nblr.config import NblrSettings
from mgel_tf.models.nblr.learning import solve_classes
from mgel_tf.moderation.policy import Policy
from mgel_tf.serving.app import App
from mgel_tf.sklearn import MgelClassifier
from mgel_tf.workflows.calibration import temperature_scaling
from tests import toy
from tests.serving.conftest import service_of, serving

PROBES = {"you stupid idiot": "insult", "we strangle you": "threat", "the good music": "none"}


def corpus(count=300, seed=0):
    def named(text):
        kinds = (("threat", toy.THREATS), ("insult", toy.INSULTS))
        return next((name for name, marks in kinds if set(marks) & set(text.split())), "none")

    texts = toy.corpus(count, seed)[0]
    return texts, list(map(named, texts))


def write(path, texts, names):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("text", "label"), *zip(texts, names, strict=True)])
    return path


def knows_the_classes(model):
    scores = model.predict(list(PROBES))
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-5)
    return [model.labels[n] for n in scores.argmax(axis=1)] == list(PROBES.values())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    texts, names = corpus()
    model = mgel_tf.train("nblr", texts[:150], names[:150], classes=True)
    model.save(folder / "model")
    return folder / "model"


def test_the_least_benign_window_speaks_for_a_long_text(folder):
    model = mgel_tf.load(folder)
    assert (model.labels, model.thresholds) == (("insult", "threat", "none"), (0.5, 0.5, 1))
    assert knows_the_classes(model) and model.predict([]).shape == (0, 3)
    civil = "the good music today " * 40
    scores = model.predict([civil, "", civil + "punch strangle " * 6])
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-5)
    assert scores[[0, 2]].argmax(axis=1).tolist() == [2, 1]
    rude, kind = model.explain(["the idiot", "the good music"])
    assert [(span["start"], span["label"]) for span in rude] == [(4, "insult")] and kind == []


def test_result_rows_have_the_class(cli, folder):
    out = cli("predict", f"--model={folder}", "--format=jsonl", *PROBES).out
    found = [(row["class"], row["flagged"]) for row in map(json.loads, out.splitlines())]
    assert found == [("insult", True), ("threat", True), ("none", False)]


def test_so_do_those_of_the_server_of_beam_and_of_a_policy(folder):
    from mgel_tf.beam.handler import MgelModelHandler

    model, texts = mgel_tf.load(folder), list(PROBES)
    with serving(App(service_of(model))) as client:
        served = client.post("/v1/predict", json={"texts": texts}).json()["results"]
        (kind,) = client.post("/v1/moderations", json={"input": texts[2]}).json()["results"]
    assert kind["category_scores"]["harassment"] < 0.5
    bulk = [own.inference for own in MgelModelHandler(folder).run_inference(texts, model)]
    for rows in (served, bulk, mgel_tf.moderate(texts, Policy(), model)):
        assert [row["class"] for row in rows] == list(PROBES.values())


def test_an_experiment_takes_classes(cli, tmp_path):
    flags = f"--corpus={write(tmp_path / 'rows.csv', *corpus(90))}", f"--output={tmp_path}/out"
    ran = cli("experiment", "--configs=nblr", "--seeds=1", "--classes", *flags)
    (path,) = tmp_path.glob("out/runs/*/test_predictions.jsonl")
    rows = list(map(json.loads, path.read_text("utf-8").splitlines()))
    accuracy = np.mean([row["labels"][row["class"]] for row in rows])
    assert accuracy > 0.5 and f"{accuracy:.4f}" in ran.out.split("likeliest class")[1]


def test_evaluate_gives_the_confusion_matrix(cli, folder, tmp_path):
    texts, names = corpus(60, seed=7)
    names[:9] = ["none", "insult", "threat"] * 3  # so that some are wrong
    flags = f"--input={write(tmp_path / 'rows.csv', texts, names)}", f"--report={tmp_path}/r.html"
    found = json.loads(cli("evaluate", f"--model={folder}", *flags, "--format=json").out)
    out = cli("predict", f"--model={folder}", flags[0], "--format=csv").out
    chosen, own = [row["class"] for row in csv.DictReader(io.StringIO(out))], found["classes"]
    assert own["confusion"] == metrics.confusion_matrix(names, chosen, labels=own["names"]).tolist()
    assert own["macro_f1"] == pytest.approx(metrics.f1_score(names, chosen, average="macro"))
    assert 0.5 < own["accuracy"] < 1 and "Confusion matrix" in (tmp_path / "r.html").read_text()
    assert found["flagged"]["positives"] == len(names) - names.count("none")
    assert list(found["labels"]) == ["insult", "threat"]


def test_an_ensemble_of_a_network_and_an_nblr(cli, tmp_path):
    config = 'kind = "mgel"\n[members.cnn]\nextends = "cnn_word"\n[members.nblr]\nextends = "nblr"'
    (tmp_path / "two.toml").write_text(config)
    small = {f"members.cnn.{key}": value for key, value in toy.small("cnn", epochs=2).items()}
    small |= {"members.cnn.training.class_weight": "balanced"}
    flags = f"--config={tmp_path}/two.toml", f"--train={write(tmp_path / 'rows.csv', *corpus())}"
    ran = cli(
        "train",
        "--classes",
        "--positive=threat",
        *flags,
        *toy.as_flags(small),
        f"--output={tmp_path}/m",
    )
    assert "Confusion matrix" in ran.out
    model = mgel_tf.load(tmp_path / "m")
    assert (model.labels, model.thresholds) == (("threat", "insult", "none"), (0.5, 1, 1))
    assert knows_the_classes(model)
    members = model.predict_outputs(list(PROBES))["member_scores"]
    np.testing.assert_allclose(members.sum(axis=2), 1, atol=1e-5)
    assert members.argmax(axis=2).T.tolist() == [[1, 0, 2]] * 2


def test_a_bert(shallow_hub):
    overrides = {"encoder.start": shallow_hub / "bert", "training.learning_rate": 0.01}
    overrides |= {"training.epochs": 3, "calibrate": True}
    assert knows_the_classes(mgel_tf.train("bert", *corpus(), classes=True, overrides=overrides))


def test_only_the_main_task_of_an_ensemble_has_classes(tmp_path, shallow_hub, monkeypatch):
    stages = []

    def tuned(config, encoder, split, run):
        stages.append((config.classes, split.train.labels))
        if len(stages) == 2:  # each stage is a BERT's training, which takes seconds
            raise KeyboardInterrupt
        return {}

    monkeypatch.setattr("mgel_tf.models.task_ensemble.learning.tuned", tuned)
    overrides = toy.small_tasks(tmp_path, shallow_hub)
    with pytest.raises(KeyboardInterrupt):
        mgel_tf.train("task_ensemble", *corpus(), classes=True, overrides=overrides)
    assert stages == [(True, ("insult", "threat", "none")), (False, ("threat",))]


def test_what_cannot_have_classes_says_so(cli, folder, nblr_folder, tmp_path):
    flags = f"--train={write(tmp_path / 'rows.csv', *corpus(30))}", f"--output={tmp_path}/m"
    assert cli("train", f"--init={folder}", *flags).refused("--init", "classes")
    assert cli("train", f"--init={nblr_folder}", "--classes", *flags).refused("--init", "classes")
    assert cli("train", "--classes", "--positive=rude", *flags).refused("'rude'", "'insult'")
    teacher = f"--teacher={nblr_folder}", "--pseudo_labels"
    assert cli("train", "--classes", *teacher, *flags).refused("the teacher", "--classes")
    with pytest.raises(mgel_tf.InputError, match="one class"):
        mgel_tf.train("nblr", ["a", "b"], {"x": [1, 1], "y": [1, 0]}, classes=True)


def test_without_the_ratio_nblr_is_multinomial_regression():
    random = np.random.RandomState(0)
    features, truth, weights = random.rand(80, 6), random.randint(3, size=80), random.rand(80) * 2
    cells = np.tile(weights[:, None], 3)
    fits = solve_classes(
        sparse.csr_array(features), np.eye(3)[truth], NblrSettings(ratio_power=0), cells
    )
    ours = special.softmax(np.stack([features @ w + b for w, b in fits], axis=1), axis=1)
    theirs = LogisticRegression(C=4, tol=1e-8).fit(features, truth, weights)
    np.testing.assert_allclose(ours, theirs.predict_proba(features), atol=1e-3)


def test_temperature_scaling_undoes_overconfidence():
    random = np.random.RandomState(0)
    logits = random.randn(4000, 3)
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    rows = Examples([b""] * len(truth), ("a", "b", "c"), np.eye(3)[truth])
    lines = temperature_scaling(special.softmax(4 * logits, axis=1), rows)
    np.testing.assert_allclose(lines, [[0.25, 0]] * 3, atol=0.02)


def test_scikit_learn_takes_several_classes_and_weights():
    texts, names = [*PROBES, "zebra", "zebra"], [*PROBES.values(), "none", "threat"]
    fitted = MgelClassifier().fit(texts, names, sample_weight=[5, 5, 5, 1, 9])
    assert fitted.classes_.tolist() == ["insult", "none", "threat"]
    assert fitted.predict(texts[:4]).tolist() == [*PROBES.values(), "threat"]
    assert fitted.predict_proba(["zebra"])[0, 1:] == pytest.approx([0.1, 0.9], abs=0.05)
