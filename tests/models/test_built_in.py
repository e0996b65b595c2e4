import html
from dataclasses import replace

import numpy as np
import pytest

from mgel_tf.data.sources import read_examples
from mgel_tf.models import loading
from mgel_tf.presets import packing
from tests import toy
from tools import calibration
from tools.built_in.label_maps import JIGSAW, LABELS
from tools.built_in.reserved import reserved_fingerprints

POST = "The bridge was rebuilt in stone after the flood, as the parish records show. " * 40


@pytest.fixture(params=packing.PRESETS)
def model(request):
    return request.getfixturevalue(request.param)


def flagged(model, texts):
    return [
        t for t, s in zip(texts, model.predict(texts), strict=True) if any(s >= model.thresholds)
    ]


@pytest.mark.parametrize(("name", "megabytes"), [("fast", 15), ("accurate", 25)])
def test_each_is_within_its_size(name, megabytes):
    files = (path for path in packing.PRESETS[name].rglob("*") if path.is_file())
    assert 1e6 < sum(path.stat().st_size for path in files) <= megabytes * 1e6


def test_flags_abuse_plain_disguised_or_marked_up(model):
    texts = [
        *("You are an idiot", POST + "Shut up, you idiot.", "you are an 1d10t", "You ΙDΙΟΤ"),
        *("you are an i d i o t", "you id\u200biot", "you <b>id</b>iot", "you &#105;diot"),
    ]
    assert model.labels == LABELS and flagged(model, texts) == texts
    threat = LABELS.index("threat")
    assert model.predict(["I will kill you"])[0, threat] >= model.thresholds[threat]


def test_passes_what_only_looks_like_abuse(model):
    texts = [
        *(
            "Thanks for the source!",
            "you",
            "",
            POST,
            "45s",
            "He ran it in 45s",
            "I live in Scunthorpe",
        ),
        *(
            "Charles Dickens wrote it",
            "see https://example.org/a55/idiot",
            "x = a[i] * b[j];",
        ),
        *("今天天气很好", "Спасибо за помощь", "sooooo g o o d", "I'm sorry, that was my mistake"),
    ]
    assert flagged(model, texts) == []


def test_markup_changes_no_score(model):
    texts = ["It's a good & useful page", "what a stupid idea"]
    for dress in ('<p class="a">{}</p>', "**{}**", "> {}", "[{}](https://example.org/x)"):
        dressed = [dress.format(html.escape(text)) for text in texts]
        np.testing.assert_allclose(model.predict(dressed), model.predict(texts), atol=1e-5)


def test_explanations_mark_words_and_no_markup(model):
    text = '<p class="a">You are a <b>moron</b></p>'
    marked = {text[span["start"] : span["end"]] for span in model.explain([text])[0]}
    assert "moron" in marked and marked <= {"You", "are", "a", "moron"}


def test_reported_misses_are_learned_and_move_no_other_text(cli, fast, tmp_path):
    missed = ["kys", "go eat a brick", "nobody would miss you", "crawl back home", "get lost"]
    rows = "".join(f"{text},1\n" for text in missed)
    (tmp_path / "missed.csv").write_text(f"text,toxicity\n{rows}")
    cli("train", "--init=fast", f"--train={tmp_path}/missed.csv", f"--output={tmp_path}/new")
    texts, new = ["Thanks!", "Good morning everyone", "", *missed], loading.load(tmp_path / "new")
    gains = (new.predict(texts) - fast.predict(texts))[:, 0]
    assert gains[:3].max() < 0.02 and gains[3:].max() > 0.1


def test_accurate_scores_a_text_the_same_in_any_batch(accurate):
    texts = ["you moron", "thanks", POST, *toy.AWKWARD[:8]]
    alone = np.concatenate([accurate.predict([text]) for text in texts])
    np.testing.assert_allclose(accurate.predict(texts), alone, atol=1e-5)


def test_a_saved_copy_of_accurate_needs_no_base(accurate, tmp_path, monkeypatch):
    accurate.save(tmp_path / "copy")
    monkeypatch.setenv(packing.BASE_VARIABLE, str(tmp_path))
    weights = loading.read(tmp_path / "copy").members["subword"].arrays["weights_0"]
    np.testing.assert_array_equal(weights, accurate.artifact.members["subword"].arrays["weights_0"])


def test_a_base_with_other_bytes_is_refused(cli, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text("{}")
    monkeypatch.setenv(packing.BASE_VARIABLE, str(tmp_path))
    assert cli("predict", "--model=accurate", "x").refused("config.json", "not the file")


def test_without_the_hub_the_error_says_how_to_supply_the_base(cli, monkeypatch):
    def offline(*arguments, **more):
        raise ConnectionError

    monkeypatch.delenv(packing.BASE_VARIABLE, raising=False)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    assert cli("predict", "--model=accurate", "x").refused(packing.BASE_VARIABLE)


def test_packing_keeps_each_change_to_within_half_a_step(nblr):
    draw, blank = np.random.RandomState(0), replace(nblr.artifact, arrays={})
    base = {"weights_0": draw.randn(9, 4), "weights_1": draw.randn(9, 4)}
    tuned = {**base, "weights_1": base["weights_1"] + draw.rand(9, 4), "head_0": np.ones(4)}
    members = {"nblr": nblr.artifact, "subword": replace(blank, arrays=tuned)}
    stored = packing.packed(replace(blank, arrays={"shares": np.ones(2)}, members=members), base)
    assert set(stored.members["subword"].arrays) == {"change_weights_1", "step_weights_1", "head_0"}
    opened = packing.unpacked(stored, nblr.artifact, base).members
    assert opened["nblr"].arrays.keys() == nblr.artifact.arrays.keys()
    for name, array in tuned.items():
        np.testing.assert_allclose(opened["subword"].arrays[name], array, atol=0.5 / 127)


def test_the_calibration_error_is_the_weighted_gap_in_each_bin():
    truths, scores = np.array([0, 1, 1, 1]), np.array([0.1, 0.1, 1.0, 1.0])
    assert calibration.calibration_error(truths, scores, np.ones(4)) == pytest.approx(0.2)
    assert calibration.calibration_error(truths, scores, np.r_[9, 1, 1, 1]) == pytest.approx(0)
    targets = np.array([[1, 0], [1, np.nan], [0, 0], [0, 0]])
    assert calibration.natural_weights(targets, 1) / 3 == pytest.approx([0.096, 0, 0.452, 0.452])


def test_saw_no_validation_test_or_audit_text(corpora):
    reserved = reserved_fingerprints(corpora, JIGSAW)
    assert np.isin(read_examples(f"{JIGSAW}:train", corpora).coarse_fingerprints, reserved).any()
    assert not np.isin(loading.read("fast").seen, reserved).any()
