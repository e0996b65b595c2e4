import csv
import io
import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import mgel_tf
from mgel_tf.explain import explanations
from mgel_tf.explain.explanations import Window

PIECES = ["idiot", "you", " ", "  ", "\n", "!", "ﬁ", "É", "e\u0301", "🙂", "没有", "\u200b", "\xa0"]
UNSPACED = {  # an insult, and a sentence with a place for it
    "王八蛋": "我昨天在图书馆里看了一整天的书然后在回家的路上遇到了那个{}他正在买东西",
    "バーカ": "今日は天気がいいので公園まで散歩に行きましたが{}と言われて家に帰りました",
    "ไอ้ควาย": "วันนี้อากาศดีมากเราไปเดินเล่นที่สวน{}แล้วก็กลับบ้านไปกินข้าว",
}


def marked(model, text, label="insult"):
    return [text[s["start"] : s["end"]] for s in model.explain([text])[0] if s["label"] == label]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), min_size=1, max_size=3))
def test_nblrs_words_sum_to_its_log_odds(nblr, texts):
    texts = [f"{text} you" for text in texts]
    weights = nblr.explainer.attributions([Window(text, 0) for text in texts])
    odds = [own.sum(axis=0) + nblr.artifact.arrays["biases"] for own in weights]
    np.testing.assert_allclose(expit(odds), nblr.predict(texts), atol=1e-5)


@pytest.mark.parametrize("before", ["", "ﬃ ß 🙂🙂 e\u0301 ", "\ud800 ", "café today " * 300])
@pytest.mark.parametrize("word", ["idiot", "ＩＤＩＯＴ", "id\u200biot"])
def test_offsets_count_the_original_texts_code_points(nblr, before, word):
    assert marked(nblr, f"{before}you {word} {word} {word}, we read") == [word] * 3


def test_a_harmless_text_has_no_spans(nblr):
    assert nblr.explain(iter(["thanks good source we read this story today"])) == [[]]


def test_occlusion_finds_both_of_two_words_that_each_suffice():
    def score(texts):
        return np.array([[0.9 if {"bad", "worse"} & set(t.split()) else 0.1] for t in texts])

    window = Window("a bad and worse and bad day", 10)
    spans = explanations.spans_in(window, explanations.occlusion(score, window)[:, 0], "x")
    assert [(span["start"], span["end"]) for span in spans] == [(12, 15), (20, 25), (30, 33)]


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("insult", UNSPACED)
def test_occlusion_finds_a_word_that_no_space_ends_and_no_character_tells(insult, copies):
    def score(texts):
        return np.array([[0.9 if insult in text else 0.1] for text in texts])

    window = Window(UNSPACED[insult].format(insult) * copies, 0)
    spans = explanations.spans_in(window, explanations.occlusion(score, window)[:, 0], "x")
    assert [window.text[span["start"] : span["end"]] for span in spans] == [insult] * copies


def test_nblr_marks_a_word_that_no_space_ends():
    plain = [(insult, own.format("")) for insult, own in UNSPACED.items()]
    pairs = [(own[:at], insult, own[at:]) for insult, own in plain for at in range(len(own))]
    texts = [text for a, insult, b in pairs for text in (a + insult + b, b + a)]
    model = mgel_tf.train("nblr", texts, {"insult": [1, 0] * len(pairs)})
    for insult, sentence in UNSPACED.items():
        assert marked(model, sentence.format(insult)) == [insult]


def test_a_long_texts_work_is_bounded_and_each_label_keeps_its_best_window():
    scores = np.array([[0.99, 0.0]] * 100 + [[0.0, 0.6]], np.float32)
    chosen = explanations.telling(scores, scores.max(axis=0), [0.5, 0.5])
    assert chosen.any(axis=1).sum() == explanations.MOST_WINDOWS
    assert chosen[-1].tolist() == [False, True]


def test_every_format_shows_the_spans(cli, nblr_folder, monkeypatch):
    words = "predict", f"--model={nblr_folder}", "--explain", "we\x1b you idiot idiot"
    spans = json.loads(cli(*words, "--format=jsonl").out)["spans"]
    assert [(s["start"], s["end"]) for s in spans if s["label"] == "insult"] == [(8, 13), (14, 19)]
    (row,) = csv.DictReader(io.StringIO(cli(*words, "--format=csv").out))
    assert json.loads(row["spans"]) == spans
    assert "⟦idiot⟧ ⟦idiot⟧" in (out := cli(*words).out) and "\x1b" not in out
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b[7midiot\x1b[0m" in cli(*words).out
