import html
import re
import unicodedata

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
READ = {
    "You are an I D I O T!": "you are an idiot!",
    "y o u a r e a n i.d.i.o.t": "you are an idiot",
    "it's a s s": "it's ass",
    "stuuuupid asssss aaaass gooood, zzzzzork": "stupid ass ass good, zzzzzork",
    "1d10t stup!d a$$ @ss ki11 id.iot st-upid": "idiot stupid ass ass kill idiot stupid",
    "stuppid stpid idoit idiut kilt": "stupid stupid idiot idiot kilt",
    "st*pid wh*re id**t stup1dd f**k a**": "stupid whore idiot stupid f**k a**",
    "a s s e t, a s s a y, t h e r a p i s t, S h i t t u": "asset, assay, therapist, shittu",
    "he`ll, I´ll, 10³": "he'll, i'll, 10 3",
    "іdіоt аѕѕ": "idiot ass",
    "іdіоt, это как сор": "idiot, это как сор",
    "ídïöt i̸d̸i̸o̸t̸ ɪᴅɪᴏᴛ 𝐢𝐝𝐢𝐨𝐭 ＩＤＩＯＴ ⓘⓓⓘⓞⓣ 🅰ss": "idiot idiot idiot idiot idiot idiot ass",
    "id\u200bi\u00ado\0t id" + "\u200b" * 99 + "iot": "idiot idiot",
    "you🖕🏽 🇫🇷": "you middle finger france",
    "<p>id<b>io</b>t</p><p class='x'>you</p>": "idiot\nyou",
    " one. \r\n\n two<br>three\t! ": "one.\ntwo\nthree !",
    "ΟΔΌΣ İzmir": "οδός izmir",
    "one\u2028two\x85three": "one\ntwo\nthree",
    '<you idiot> <a href="/x" title="ass">go</a> <!-- so -->': "<you idiot> ass go so",
    "&#105;d&#x69;ot &amp;quot;x&quot; &lt;3 &no; &#0000000105;t&#1;": 'idiot "x" <3 &no; it',
    "# **you** *are* _an_ id**io**t ~~so~~ `x`": "you are an idiot so x",
    "> [idiot](https://example.org/a) [b]so[/b] www.example.org/ass": "idiot so",
    "a <img src='a.png' width=20 /> b <img alt='a cat' src=c.png>": "a\nb a cat",
    "you аѕѕ, and a stüpid one": "you ass, and a stupid one",
}
SAID_IN_MARKUP = {
    "http://x.y,you,dumb,loser": "you,dumb,loser",
    "www.what-a-loser": "what a loser",
    "https://go-back-home.example": "go back home",
    "https://example.org/you/ugly/pig": "you ugly pig",
    "https://example.org/?q=you%201d10t": "you idiot",
    "https://example.org/we-will-find-you": "we will find you",
    "https://example.org/a/nobody_wants_you_here": "nobody wants you here",
    "https://example.org/why-you-are-a-dumb-loser": "dumb loser",
    "http://suchanidiot.example": "suchanidiot",
    "[here](https://example.org/stupid-fool)": "stupid fool",
    "[color=you-loser]hi[/color]": "you loser",
    "<i note='nobody likes them'>": "nobody likes them",
    '<a href="go back where they came from">': "go back where they came from",
    '<p class="dumb loser">': "dumb loser",
    "ugly.loser@example.org": "ugly.loser",
}
ORDINARY_MARKUP = [
    "https://en.wikipedia.org/wiki/The_Idiot https://en.wikipedia.org/wiki/Moby_Dick",
    "https://example.org/2020/how-to-kill-a-process?id=3&x=a55#top",
    "https://example.org/how-to-kill-your-shell https://example.org/9-things-you-should-know",
    "www.essex.ac.uk/your-account http://localhost:8000/a http://127.0.0.1/",
    '<a href="https://example.org" rel="nofollow noopener noreferrer ugc" class="btn big"></a>',
    "[](/posts/12) [url=http://example.org/a][/url] <font color='red' size=2>",
]
KEPT = [
    "45s a55 mp3 1st 3rd 1am 1.5 $5 h1n1 b2b",
    "scunthorpe's assassin shiite, @dickson me@example.org",
    "if a < b and c > d: x[n] = f(*args, **kwargs) * 2 # so_on",
    "455 5hrs q3 t1 a5 4ss 5kill 1d 10st 4ft l10n s01e01 1h30m 5-star ass5 viii aaa www",
    "who-re as-s kill.ed co-op kil* a*s @lex $top a.ss@example.org [s]he word[s] a/s/l",
    "это как сор",
    "нет, сор",
    "το ναι, tnfα, ο δρόμος, die straße",
    "du fromage râpé, für bär, cúm, så är året, đông, the résumé",
    "jeg bruker aldri stupad eller andre verktøy",
    "می\u200cخواهم र्\u200dय й ё",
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
    assert normalise(list(READ)) == list(READ.values())
    assert normalise(KEPT) == KEPT


def test_what_markup_or_a_link_is_made_to_say_counts(normalise):
    for plain, words in zip(normalise(list(SAID_IN_MARKUP)), SAID_IN_MARKUP.values(), strict=True):
        assert words in plain


def test_ordinary_links_and_attributes_leave_nothing(normalise):
    assert set(normalise([f"see {text} today" for text in ORDINARY_MARKUP])) == {"see today"}


def test_a_capital_marks_a_name(normalise):
    assert normalise(["ask the Stupad, STUPAD"]) == ["ask the stupad, stupid"]


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_known_word_comes_out_of_each_disguise(normalise, kind):
    assert normalise([f"so {SPELLINGS[kind]('stupid')}!"]) == ["so stupid!"]


@given(st.lists(st.text() | st.text("ai1 *_.<>b&#;\n\x01😂🇺оя\u200d'") | st.binary(), max_size=4))
def test_any_text_comes_out_tidy_whatever_its_batch(normalise, texts):
    texts = [text.encode() if isinstance(text, str) else text for text in texts]
    plain = normalise(texts)
    assert plain == [normalise([text])[0] for text in texts]
    assert not any(re.search("[\x00-\x09]|[ \n]{2}|^[ \n]|[ \n]$", text) for text in plain)


@given(st.text(st.characters(min_codepoint=0x20, max_codepoint=0x3FF, exclude_characters="&\x7f")))
def test_an_escaped_text_is_the_text(normalise, text):
    numbered = "".join(f"&#x{ord(c):x};" if ord(c) % 2 else f"&#{ord(c)};" for c in text)
    assert len(set(normalise([text, html.escape(text), numbered]))) == 1


def test_no_character_swells_a_text(normalise):
    every = [chr(code) for code in range(0xA0, 0x20000) if not 0xD800 <= code < 0xE000]
    wide = [
        c for c in every if len(unicodedata.normalize("NFKC", c).encode()) > 3 * len(c.encode())
    ]
    floods = ["".join(wide) * 2000, "\ufdfa a" * 100_000, "🤣" * 100_000, "©x" * 100_000]
    for flood, plain in zip(floods, normalise([f"{f} you ɪᴅɪᴏᴛ" for f in floods]), strict=True):
        assert len(plain.encode()) < 1.5 * len(flood.encode()) and plain.endswith("you idiot")
    assert normalise(["🤣" * 9000, "🖕 \ufdfa"])[1] == "middle finger صلى الله عليه وسلم"


def test_a_saved_layer_gives_the_same(layer, tmp_path):
    inputs = keras.Input(shape=(), dtype="string")
    keras.Model(inputs, layer(inputs)).save(tmp_path / "plain.keras")
    plain = keras.models.load_model(tmp_path / "plain.keras")(tf.constant(list(READ)))
    assert [text.decode() for text in plain.numpy()] == list(READ.values())


def test_quoted_replies_go_and_an_open_quote_stays():
    texts = (
        "> a\n&gt; b\nyes > no",
        "<blockquote>a\nb</blockquote>yes[quote=al]a[/quote]",
        "[quote]a",
        ">:( a\n>_< b\n>\n>c",
    )
    left = [text.decode().strip() for text in without_quotes(tf.constant(texts)).numpy()]
    assert left == ["yes > no", "yes", "[quote]a", ">:( a\n>_< b"]
