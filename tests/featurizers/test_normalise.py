import html

import keras
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.data.augmentation import SPELLINGS
from mgel_tf.featurizers import Normalise
from mgel_tf.featurizers.base import traced
from mgel_tf.featurizers.normalization.markup import without_quotes

RUDE, CIVIL = "you are an idiot, a stupid ass, kill the whore", "where is it as good, so well"
MENDED = {
    "You are an I D I O T!": "you are an idiot!",
    "y o u a r e a n i.d.i.o.t": "you are an idiot",
    "it's a s s": "it's ass",
    "stuuuupid asssss aaaass gooood, zzzzzork": "stupid ass ass good, zzork",
    "1d10t stup!d a$$ @ss ki11 id.iot st-upid": "idiot stupid ass ass kill idiot stupid",
    "stuppid stpid idoit idiut kilt": "stupid stupid idiot idiot kilt",
    "st*pid wh*re f**k a**": "stupid whore f**k a**",
    "іdіоt аѕѕ": "idiot ass",
    "іdіоt, это как сор": "idiot, это как сор",
    "ídïöt i̸d̸i̸o̸t̸ ɪᴅɪᴏᴛ 𝐢𝐝𝐢𝐨𝐭 ＩＤＩＯＴ ⓘⓓⓘⓞⓣ 🅰ss": "idiot idiot idiot idiot idiot idiot ass",
    "id\u200bi\u00ado\0t id" + "\u200b" * 99 + "iot": "idiot idiot",
    "you🖕🏽 🇫🇷": "you middle finger france",
    "<p>id<b>io</b>t</p><p class='x'>you</p>": "idiot you",
    '<you idiot> <a href="/x" title="ass">go</a> <!-- so -->': "<you idiot> ass go so",
    "&#105;d&#x69;ot &amp;quot;x&quot; &lt;3 &no; &#0000000105;t&#1;": 'idiot "x" <3 &no; it',
    "# **you** *are* _an_ id**io**t ~~so~~ `x`": "you are an idiot so x",
    "> [idiot](https://example.org/a) [b]so[/b] www.example.org/ass": "idiot so",
}
KEPT = [
    "45s a55 mp3 1st 3rd 1am 1.5 $5 h1n1 b2b",
    "scunthorpe's assassin shiite, @dickson me@example.org",
    "if a < b and c > d: x[n] = f(*args, **kwargs) * 2 # so_on",
    "это как сор",
    "没有空格 नमस्ते مرحبا 안녕",
]


@pytest.fixture(scope="module")
def layer():
    layer = Normalise()
    layer.adapt([RUDE] * 10 + [CIVIL] * 30, [True] * 10 + [False] * 30)
    return layer


@pytest.fixture(scope="module")
def normalise(layer):
    graph = traced(layer.call)
    return lambda texts: [text.decode() for text in graph(tf.constant(texts, tf.string)).numpy()]


def test_golden_cases(normalise):
    assert normalise(list(MENDED)) == list(MENDED.values())
    assert normalise(KEPT) == KEPT


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_known_word_comes_out_of_each_disguise(normalise, kind):
    assert normalise([f"so {SPELLINGS[kind]('stupid')}!"]) == ["so stupid!"]


@given(st.lists(st.text() | st.text("ai1 *_.<>b&#;\n\x01😂🇺оя\u200d'") | st.binary(), max_size=4))
def test_any_text_comes_out_on_one_line_whatever_its_batch(normalise, texts):
    texts = [text.encode() if isinstance(text, str) else text for text in texts]
    plain = normalise(texts)
    assert plain == [normalise([text])[0] for text in texts]
    assert not any("\n" in text or "\x01" in text or "  " in text for text in plain)


@given(st.text(st.characters(min_codepoint=0x20, max_codepoint=0x3FF, exclude_characters="&\x7f")))
def test_an_escaped_text_is_the_text(normalise, text):
    numbered = "".join(f"&#x{ord(c):x};" if ord(c) % 2 else f"&#{ord(c)};" for c in text)
    assert len(set(normalise([text, html.escape(text), numbered]))) == 1


def test_a_saved_layer_gives_the_same(layer, tmp_path):
    inputs = keras.Input(shape=(), dtype="string")
    keras.Model(inputs, layer(inputs)).save(tmp_path / "plain.keras")
    plain = keras.models.load_model(tmp_path / "plain.keras")(tf.constant(list(MENDED)))
    assert [text.decode() for text in plain.numpy()] == list(MENDED.values())


def test_quoted_replies_go_and_an_open_quote_stays():
    texts = (
        "> a\n&gt; b\nyes > no",
        "<blockquote>a\nb</blockquote>yes[quote=al]a[/quote]",
        "[quote]a",
        ">:( a\n>_< b\n>\n>c",
    )
    left = [text.decode().strip() for text in without_quotes(tf.constant(texts)).numpy()]
    assert left == ["yes > no", "yes", "[quote]a", ">:( a\n>_< b"]
