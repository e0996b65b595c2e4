import random

import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.config.sections import Windows
from mgel_tf.featurizers.windows import cut_windows, with_run_ons_broken


def windows_of(texts, size=64, overlap=32, tail=32):
    windows, rows = cut_windows(tf.constant(texts, tf.string), Windows(size, overlap, tail))
    pairs = list(zip(windows.numpy(), rows.numpy(), strict=True))
    return [[w.decode() for w, row in pairs if row == number] for number in range(len(texts))]


def test_a_short_text_is_one_window():
    assert windows_of(["", "short", "x" * 64]) == [[""], ["short"], ["x" * 64]]


def test_a_cut_text_has_a_window_for_its_end():
    text = "abcdefg " * 12 + "the end"
    assert windows_of([text])[0][-1] == " abcdefg abcdefg abcdefg the end"
    assert windows_of([text], tail=0)[0] == windows_of([text])[0][:-1]


@given(st.lists(st.integers(0, 80), min_size=1, max_size=3))
def test_windows_hold_every_word_and_make_none_up(lengths):
    texts = [" ".join(f"é{row}w{n}" for n in range(size)) for row, size in enumerate(lengths)]
    for text, windows in zip(texts, windows_of(texts), strict=True):
        assert {word for window in windows for word in window.split()} == set(text.split())


@given(st.text("a你🙂é", max_size=200))
def test_a_cut_never_splits_a_character(text):
    (windows,) = windows_of([text])
    assert all(window in text and len(window.encode()) <= 64 + 24 for window in windows)
    assert text.startswith(windows[0]) and text.endswith(windows[-1])


def sentences_of(texts):
    cut = Windows(256, sentences=True)
    windows, rows = (own.numpy() for own in cut_windows(tf.constant(texts, tf.string), cut))
    return [[window.decode() for window in windows[rows == row][1:]] for row in range(len(texts))]


def test_each_sentence_is_a_window_too():
    texts = ["Hello there. Go away!! Why?\nno idea", "", "Just one. ", "Ask J. Doe... or not"]
    assert sentences_of(texts) == [["Hello there.", "Go away!!", "Why?", "no idea"], [], [], []]
    assert sentences_of([]) == []


def test_a_capital_opener_shows_a_missing_full_stop():
    broken = ["get lost\nThe shop is open", "ok 🙂\nIt's fine", "no\nWe left early\nAnd so on"]
    whole = ["I read The Hobbit", "Gone With The wind", "you and I agree", "ask Theo now", ""]
    texts = [text.replace("\n", " ") for text in broken] + whole
    assert [t.decode() for t in with_run_ons_broken(tf.constant(texts)).numpy()] == broken + whole


def test_a_texts_sentences_do_not_depend_on_its_batch():
    draw = random.Random(0)
    texts = ["".join(draw.choices("ab.. !\né", k=draw.randrange(14))) for _ in range(150)]
    together = sentences_of(texts)
    assert any(together) and together == [sentences_of([text])[0] for text in texts]
