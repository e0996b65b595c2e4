import json

import numpy as np
import pytest

import mgel_tf
from mgel_tf import InputError
from mgel_tf.models import loading
from tests import toy
from tests.toy import HUB

SIX = "toxicity", "severe_toxicity", "profanity", "threat", "insult", "identity_attack"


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


def test_tokens_past_the_checkpoints_length_are_read():
    first, second = "the " * 55, "idiot " * 7 + "punch " * 30  # windows of 62 tokens, 55 apart
    windows = [first + "idiot " * 7, second]
    *each, whole = mgel_tf.load(HUB / "bert_classifier").predict([*windows, first + second])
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


def test_it_goes_on_learning_and_its_classes_still_exclude_one_another(cli, hub, tmp_path):
    rows = toy.write_csv(tmp_path / "rows.csv")
    quick = toy.as_flags({"training.epochs": 1, "training.learning_rate": 0.02})
    flags = "--init=hf://tiny/roberta_classifier", f"--train={rows}", f"--output={tmp_path}/m"
    assert cli("train", *flags, *quick).status == 0
    scores = mgel_tf.predict(["you idiot", "we punch", "idiot punch", "a garden"], tmp_path / "m")
    assert scores[0, 0] > 0.5 > scores[3, 0] and scores[1, 1] > 0.5 > scores[3, 1]
    assert scores.sum(axis=1).max() <= 1


def test_it_is_a_member_of_an_ensemble_and_a_teacher(cli, hub, tmp_path):
    config, rows = tmp_path / "two.toml", toy.write_csv(tmp_path / "rows.csv")
    members = 'linear.extends = "nblr"\nhub.model = "hf://tiny/roberta_classifier"'
    config.write_text(f'kind = "mgel"\n[members]\n{members}')
    assert (
        cli("train", f"--config={config}", f"--train={rows}", f"--output={tmp_path}/m").status == 0
    )
    assert (
        loading.read(tmp_path / "m")
        .members["hub"]
        .same_as(loading.read("hf://tiny/roberta_classifier"))
    )
    (tmp_path / "pile.txt").write_text("\n".join(toy.corpus(100, seed=5)[0]))
    teaching = "--teacher=hf://tiny/roberta_classifier", f"--unlabelled={tmp_path}/pile.txt"
    assert (
        cli("train", "--config=nblr", f"--train={rows}", *teaching, f"--output={tmp_path}/s").status
        == 0
    )


def test_the_commands_take_it_as_any_model(cli, hub, nblr_folder, tmp_path):
    model, rows = "hf://tiny/roberta_classifier", toy.write_csv(tmp_path / "rows.csv", 60)
    ran = cli("predict", f"--model={model}", f"--input={rows}", f"--output={tmp_path}/out.jsonl")
    assert ran.status == 0 and len((tmp_path / "out.jsonl").read_text().splitlines()) == 60
    ran = cli("evaluate", f"--model={nblr_folder}", f"--against={model}", f"--input={rows}")
    assert ran.status == 0 and "threat" in ran.out
    assert cli("threshold", f"--model={model}", f"--input={rows}", "--precision=0.4").refused(
        "--output"
    )
