"""Models that normalise, skip quotes, or have a cascade."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import mgel_tf
from mgel_tf.explain.explanations import Window
from mgel_tf.models import loading
from mgel_tf.models.registry import load_config
from tests import toy

CASCADE = toy.FIXTURES / "format_2" / "cascade"
PIECES = [
    "idiot",
    "1d1ot",
    "i d i o t",
    "you",
    " ",
    "\n",
    "<b>",
    "&amp;",
    "🙂",
    "\u200b",
    "**",
    "ﬁ",
]


@pytest.fixture(scope="module")
def normalising():
    return mgel_tf.train("nblr", *toy.corpus(), overrides={"normalise": True, "disguise": 0.2})


@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_the_written_words_sum_to_the_log_odds(normalising, text):
    (weights,) = normalising.explainer.attributions([Window(f"{text} you", 0)])
    odds = weights.sum(axis=0) + normalising.artifact.arrays["biases"]
    np.testing.assert_allclose(expit(odds), normalising.predict([f"{text} you"])[0], atol=1e-5)


@pytest.mark.parametrize("word", ["idiot", "1d10t", "i d i o t", "idiiiiot"])
def test_a_span_is_the_word_as_it_was_written(normalising, word):
    text = f"<p>we 🙂 &amp; you {word} today</p>"
    spans = [span for span in normalising.explain([text])[0] if span["label"] == "insult"]
    assert [text[span["start"] : span["end"]] for span in spans] == [word]


def test_quoted_replies_count_unless_they_are_skipped(cli, nblr_folder):
    texts = "> you idiot\nthanks good source", "> we read\nyou moron"
    words = "predict", f"--model={nblr_folder}", "--format=jsonl", "--explain", *texts
    assert [json.loads(line)["flagged"] for line in cli(*words).out.splitlines()] == [True, True]
    civil, rude = map(json.loads, cli(*words, "--skip_quotes").out.splitlines())
    assert not civil["flagged"] and rude["flagged"]
    assert {texts[1][span["start"] : span["end"]] for span in rude["spans"]} == {"moron"}


def test_a_cascade_asks_the_others_only_about_unclear_windows():
    model = mgel_tf.load(CASCADE)
    texts = np.array([b"thanks good source we read this story", b"you idiot"], object)
    clear, unclear = model.outputs(texts)["member_scores"].numpy()
    assert clear[0].max() < model.artifact.config.ensemble.clear_below <= unclear[0].max()
    assert (clear[0] == clear[1]).all() and (unclear[0] != unclear[1]).all()
    np.testing.assert_allclose(model.predict(texts[:1])[0], clear[0], atol=1e-6)
    assert model.predict([]).shape == (0, 2)


def test_a_cascade_must_begin_with_a_member():
    with pytest.raises(mgel_tf.InputError, match="'ensemble.first' must be one of"):
        load_config("mgel", {"ensemble.first": "nobody"})
    with pytest.raises(mgel_tf.InputError, match="needs 'ensemble.first'"):
        load_config("mgel", {"ensemble.clear_below": 0.1})


def test_an_adapted_model_still_normalises(cli, tmp_path):
    rows = toy.write_csv(tmp_path / "rows.csv", 60, seed=4)
    assert not cli("train", f"--init={CASCADE}", f"--train={rows}", f"--output={tmp_path}/m").status
    plain, dressed = loading.load(tmp_path / "m").predict(["you idiot", "<i>you</i> 1d10t"])
    np.testing.assert_allclose(plain, dressed, atol=1e-6)
