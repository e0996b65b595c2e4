import dataclasses
import hashlib
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf import InputError
from mgel_tf.models import loading
from mgel_tf.models.preprocessor import Preprocessor
from mgel_tf.models.registry import config_from
from mgel_tf.saving import model_folder
from mgel_tf.text import coarse_fingerprint, fingerprint, to_utf8
from tests.toy import FIXTURES


@pytest.mark.parametrize(
    "texts", [("दिन", "दान", "दीन"), ("ok 👍", "ok 🤮", "ok"), ("ป่า", "ป้า"), ("go 🇫🇷", "go 🇩🇪")]
)
def test_marks_and_emoji_tell_texts_apart(texts):
    assert len(set(map(fingerprint, texts))) == len(texts)
    assert len(set(map(coarse_fingerprint, texts))) == 1


@pytest.mark.parametrize(
    "texts",
    [("Café, now!", "cafe\u0301 NOW"), ("so ❤️", "So ❤!"), ("it’s\u200b ok", "its ok", b"it's ok")],
)
def test_case_punctuation_and_invisible_characters_do_not(texts):
    assert len(set(map(fingerprint, texts))) == 1


@given(st.text(st.characters(categories=["L", "Mn", "So", "P", "Zs"]), max_size=20))
def test_a_text_is_the_same_however_it_is_composed(text):
    composed, apart = (unicodedata.normalize(form, f"a{text}") for form in ("NFC", "NFD"))
    assert fingerprint(composed) == fingerprint(apart.encode())


def test_the_coarse_fingerprint_is_the_released_one():
    digest = hashlib.blake2b(b"goaway2", digest_size=8).digest()
    assert coarse_fingerprint("Go away, 2 🤮") == int.from_bytes(digest, "little")


@pytest.mark.parametrize("coarse", [True, False])
def test_a_model_knows_its_training_texts_by_the_fingerprint_that_it_stored(tmp_path, coarse):
    released = loading.read(FIXTURES / "format_1" / "nblr")
    assert released.coarse_seen
    seen = np.array([(coarse_fingerprint if coarse else fingerprint)("ok 👍")], np.uint64)
    model_folder.write(
        dataclasses.replace(released, seen=seen, coarse_seen=coarse), tmp_path, False
    )
    known = model_folder.read(tmp_path, config_from).trained_on(["ok 👍", "ok 🤮", "no"])
    assert known.tolist() == [True, coarse, False]


def test_a_text_that_swells_under_nfkc_is_refused():
    assert to_utf8("é…½" * 140_000) and to_utf8("\ufdfa" * 40_000)
    for text in ("\ufdfa" * 50_000, ("\u3316 " * 100_000).encode()):
        with pytest.raises(InputError, match="past the limit of 1,572,864"):
            to_utf8(text)


def test_a_graph_is_not_swollen_either():
    prepare = Preprocessor(config_from({"kind": "nblr"}), {})
    flood, few = prepare(tf.constant(["\ufdfaa" * 5000, "\ufdfa"])).numpy()
    assert (flood, few.decode()) == (b" a" * 5000, "\ufdfa")
