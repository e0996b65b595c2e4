"""No real word, name or figure becomes another, and no rare word is stored."""

import itertools
import json
import string
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from mgel_tf.featurizers import Normalise
from mgel_tf.featurizers.base import traced
from mgel_tf.featurizers.normalization.dictionary import word_list
from mgel_tf.models import loading
from mgel_tf.models.preprocessor import PREFIX, Preprocessor
from tests import toy

# Debian's `miscfiles` and macOS have it. The shipped lists were not made from it.
WEBSTER = Path("/usr/share/dict/web2")
ABUSE = "you stupid ass, shitter, bitches, sluts, the rapist, whore, idiot, loser, cocks"
UNITS = "s m h d k g l st th am pm hrs min ft in oz lb ml kg gb hz x ips pics star hits"


def stored(source):
    arrays, layer = loading.read(source).arrays, Normalise()
    layer.set_state({n.removeprefix(PREFIX): a for n, a in arrays.items() if n.startswith(PREFIX)})
    return layer


def adapted(*more):
    layer = Normalise()
    texts = [ABUSE] * 10 + ["as it is, we lost a tin et al"] * 30 + list(more)
    layer.adapt(texts, [text == ABUSE for text in texts])
    return layer


@pytest.fixture(scope="module", params=["built-in", "format 2", "small data"])
def changed(request):
    """Each text that comes out otherwise than expected, beside what it became."""
    source = {"built-in": "fast", "format 2": toy.FIXTURES / "format_2" / "cascade"}
    graph = traced((stored(source[request.param]) if request.param in source else adapted()).call)

    def changed(texts, expected=None):
        read = [text.decode() for text in graph(tf.constant(texts)).numpy()]
        rows = zip(texts, read, expected or texts, strict=True)
        return {text: became for text, became, right in rows if became != right}

    return changed


def sentences(words):
    """English ones, where the rules are at their boldest."""
    return ["you and the " + ", ".join(words[at : at + 50]) for at in range(0, len(words), 50)]


def test_no_listed_word_changes(changed):
    words = word_list("common") + word_list("rare")
    assert len(words) > 500_000 and {"shatter", "botches", "slats", "kowalski"} <= set(words)
    assert not changed(sentences([word for word in words if word.isascii()]))
    assert not changed(sentences([word for word in word_list("common") if not word.isascii()]))


@pytest.mark.skipif(not WEBSTER.exists(), reason=f"needs {WEBSTER}")
def test_no_word_of_another_list_changes(changed):
    assert not changed(sentences(WEBSTER.read_text().lower().split()))


def test_a_spaced_word_stays_that_word(changed):
    words = [word for word in word_list("common")[::5] if word.isascii() and len(word) > 3]
    assert not changed([" ".join(word) for word in words], words)


def test_no_figure_changes(changed):
    numbers = [*map(str, range(120)), "455", "1337", "8008", "1.5", "3-1"]
    names = [*string.ascii_lowercase, *UNITS.split(), "as", "ho", "no", "page", "win"]
    pairs = list(itertools.product(numbers, names))
    figures = [figure for n, name in pairs for figure in (n + name, name + n, f"{n}-{name}")]
    assert not changed(sentences(numbers + figures))


def test_no_rare_word_is_stored():
    address = "ask zorvath at 12 quillby road, says kowalski"
    layer = adapted(*(f"{address} {n}" for n in range(19)), *["spam from wexlow"] * 50)
    state = b"".join(array.tobytes() for array in layer.get_state().values())
    assert b"road" in state
    assert not [word for word in (b"zorvath", b"quillby", b"kowalski", b"wexlow") if word in state]


def test_slang_that_many_texts_have_is_learned():
    layer = adapted(*(f"what a zorblax {n}" for n in range(20)))
    assert layer(["z0rblax"]).numpy().tolist() == [b"zorblax"]


def test_a_model_that_grows_out_of_an_older_one_drops_its_rare_words():
    old = loading.read(toy.FIXTURES / "format_2" / "cascade")
    pairs = json.loads(old.arrays[f"{PREFIX}pairs"].tobytes())
    pairs["words"]["zorvath"] = "zorvath"
    arrays = {**old.arrays, f"{PREFIX}pairs": np.frombuffer(json.dumps(pairs).encode(), np.uint8)}
    before = Preprocessor(old.config, arrays)
    new = before.stored_in(arrays)
    assert not any(b"zorvath" in array.tobytes() for array in new.values())
    texts = ["you 1d10t\ns t u p i d"]
    assert Preprocessor(old.config, new).normalised(texts) == before.normalised(texts)
