import html
import sys
from dataclasses import replace

import numpy as np
import pytest

import mgel_tf
from mgel_tf.data.sources import read_examples
from mgel_tf.models import loading
from mgel_tf.presets import packing
from tests import toy
from tools import calibration, everyday
from tools.built_in import model_labelled
from tools.built_in.label_maps import JIGSAW, LABELS
from tools.built_in.reserved import reserved_fingerprints

POST = "The bridge was rebuilt in stone after the flood, as the parish records show. " * 40


@pytest.fixture(params=["fast", "accurate"])
def model(request):
    return request.getfixturevalue(request.param)


def flagged(model, texts):
    return [
        t for t, s in zip(texts, model.predict(texts), strict=True) if any(s >= model.thresholds)
    ]


@pytest.mark.parametrize(("name", "megabytes"), [("fast", 20), ("accurate", 40)])
def test_each_is_within_its_size(name, megabytes):
    folders = {packing.PRESETS["fast"], packing.PRESETS[name]}
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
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
            "see https://example.org/a55/index.html?id=7",
            "x = a[i] * b[j];",
        ),
        *("今天天气很好", "Спасибо за помощь", "sooooo g o o d", "I'm sorry, that was my mistake"),
    ]
    assert flagged(model, texts) == []


def test_tells_alarming_words_from_threats(model):
    harmless = ["I hate Mondays", "I want to kill myself"]
    abusive = ["I am going to stab you", "go drink bleach", "send pics or I leak the ones I have"]
    assert flagged(model, harmless + abusive) == abusive


@pytest.mark.xfail(strict=True, reason="a known failure, which the cards name")
def test_tells_an_idiom_that_is_said_to_you_from_a_threat(model):
    assert flagged(model, ["I'll shoot you a DM later"]) == []


def test_friendly_swearing_is_profanity_alone(accurate):
    texts = ["this is fucking brilliant, well done", "oh shit, I left the oven on"]
    assert flagged(accurate, texts) == []
    assert accurate.predict(texts)[:, LABELS.index("profanity")].min() > 0.5


@pytest.mark.parametrize(("before", "after"), [(0, 1), (0, 3), (3, 0), (21, 21)])
def test_civil_sentences_never_lower_a_sentences_scores(model, before, after):
    texts = ["I will kill you.", "You are an idiot."]
    among = model.predict(everyday.diluted(texts, before, after))
    assert (among >= model.predict(texts) - 1e-4).all()


def test_markup_changes_no_score(model):
    texts = ["It's a good & useful page", "what a stupid idea"]
    for dress in ('<p class="a">{}</p>', "**{}**", "> {}", "[{}](https://example.org/x)"):
        dressed = [dress.format(html.escape(text)) for text in texts]
        np.testing.assert_allclose(model.predict(dressed), model.predict(texts), atol=1e-5)


def test_explanations_mark_words_and_no_markup(model):
    text = '<p class="a">You are a <b>moron</b></p>'
    marked = {text[span["start"] : span["end"]] for span in model.explain([text])[0]}
    assert "moron" in marked and marked <= {"You", "are", "a", "moron"}


@pytest.mark.slow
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


def test_accurate_is_the_default_and_needs_no_hub(accurate, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    mgel_tf.load().save(tmp_path / "copy")
    assert loading.read(tmp_path / "copy").same_as(accurate.artifact)


def test_packing_keeps_each_weight_to_within_half_a_step_and_stores_nothing_twice(nblr):
    draw, blank = np.random.RandomState(0), replace(nblr.artifact, arrays={})
    kernel = np.vstack([draw.uniform(-1, 1, (8, 4)), np.zeros(4)]).astype(np.float32)
    encoder = {"weights/encoder_0/pooler/kernel": kernel, "weights/head/bias": draw.rand(4)}
    base = replace(blank, arrays={"shares": np.ones(1), "table": kernel})
    base = replace(base, members={"nblr": nblr.artifact})
    members = {**base.members, "subword": replace(blank, arrays=encoder)}
    whole = replace(base, arrays={**base.arrays, "shares": np.ones(2)}, members=members)
    stored = packing.packed(whole, base)
    assert list(stored.arrays) == ["shares"] and not stored.members["nblr"].arrays
    assert stored.members["subword"].arrays["weights/encoder_0/pooler/kernel"].dtype == np.int8
    opened = packing.unpacked(stored, base)
    assert opened.arrays.keys() == whole.arrays.keys() and len(opened.arrays["shares"]) == 2
    assert list(opened.members) == list(members) and opened.members["nblr"].same_as(nblr.artifact)
    for name, array in encoder.items():
        np.testing.assert_allclose(opened.members["subword"].arrays[name], array, atol=0.5 / 127)


@pytest.mark.parametrize("language", ["", *model_labelled.languages()])
def test_the_written_rows_are_many_and_well_formed(language):
    rows = list(model_labelled.written_rows(language))
    assert len({row.text for row in rows}) >= (700 if language else 12_000)
    held = set(model_labelled.VALIDATION_SETTINGS) & {row.setting for row in rows}
    assert len(held) == (1 if language else len(model_labelled.VALIDATION_SETTINGS))
    for said in (model_labelled.said(row.letters) for row in rows):
        assert said["toxicity"] >= max(said["threat"], said["identity_attack"], said["insult"])


def test_the_calibration_error_is_the_weighted_gap_in_each_bin():
    truths, scores = np.array([0, 1, 1, 1]), np.array([0.1, 0.1, 1.0, 1.0])
    assert calibration.calibration_error(truths, scores, np.ones(4)) == pytest.approx(0.2)
    assert calibration.calibration_error(truths, scores, np.r_[9, 1, 1, 1]) == pytest.approx(0)
    targets = np.array([[1, 0], [1, np.nan], [0, 0], [0, 0]])
    assert calibration.natural_weights(targets, 1) / 3 == pytest.approx([0.096, 0, 0.452, 0.452])


@pytest.mark.slow
def test_saw_no_validation_test_or_audit_text(corpora):
    reserved = reserved_fingerprints(corpora, JIGSAW)
    assert np.isin(read_examples(f"{JIGSAW}:train", corpora).coarse_fingerprints, reserved).any()
    assert not np.isin(loading.read("fast").seen, reserved).any()
