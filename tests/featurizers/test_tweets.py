import keras
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.featurizers import CleanTweets

CASES = {
    "@bob_1 @Al: so #Sad  \n see https://t.co/a#b?c=@d": "@USER @USER: so Sad see URL",
    ".@bob (WWW.example.org/x awww.so cute": ".@USER (URL awww.so cute",
    "me@example.org is b@d": "me@example.org is b@d",
    "you🖕🏽😂😂ok": "you middle finger face with tears of joy face with tears of joy ok",
    "🇺🇸🇬🇧❤\ufe0f": "United States United Kingdom red heart",
    "🤷\u200d♀\ufe0f": "person shrugging female sign",
    "\u00a0没有\u3000空格 1*2\t": "没有 空格 1*2",
    " \n": "",
}


@pytest.fixture(scope="module")
def clean():
    return CleanTweets()


def strings(tensor):
    return [text.decode() for text in tensor.numpy()]


def test_golden_cases_eagerly_and_in_a_dataset(clean):
    (mapped,) = tf.data.Dataset.from_tensors(list(CASES)).map(clean)
    assert strings(clean(list(CASES))) == strings(mapped) == list(CASES.values())


@given(st.lists(st.text() | st.text("a #@\n😂🇺🇸\u200d"), max_size=4))
def test_any_text_comes_out_on_one_line_whatever_its_batch(clean, texts):
    cleaned = strings(clean(texts))
    assert cleaned == [strings(clean([text]))[0] for text in texts]
    for text in cleaned:
        assert not {"#", "\n", "😂"} & set(text) and "  " not in text and text == text.strip(" ")


def test_a_saved_layer_keeps_its_own_names(clean, tmp_path, monkeypatch):
    inputs = keras.Input(shape=(), dtype="string")
    keras.Model(inputs, clean(inputs)).save(tmp_path / "clean.keras")
    monkeypatch.setattr("emoji.EMOJI_DATA", {"😂": {"en": ":renamed:"}})
    loaded = keras.models.load_model(tmp_path / "clean.keras")
    assert strings(loaded(tf.constant(list(CASES)))) == list(CASES.values())
