import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.moderation.block_list import BlockList
from mgel_tf.moderation.phrases import AllowList

BLOCKED = BlockList(
    ["quibnarf", "ass", "god", "hell", "penis", "cop", "the rapist", "go away", "c++", "1488"]
    + ["spam.example", "🖕", "傻瓜", "дурак", "half-wit", "don", "ano"]
)


@pytest.mark.parametrize(
    "written",
    [
        *("quibnarf", "QUIBNARF!!", "quibnarf's", "(quibnarf)", "#quibnarf", "@quibnarf"),
        *("qu1bn4rf", "qu!bn@rf", "quiiiibnaaarf", "quibnarff", "qu*bn*rf", "qvibnarf"),
        *("q u i b n a r f", "q.u.i.b.n.a.r.f", "q-u-1-b-n-a-r-f", "q  u  i  b  n  a  r  f"),
        *("y o u q u i b n a r f", "q\nu\ni\nb\nn\na\nr\nf", "q*u*i*b*n*a*r*f", "quib.narf"),
        *("quіbnаrf", "qüíbnàrf", "ｑｕｉｂｎａｒｆ", "𝐪𝐮𝐢𝐛𝐧𝐚𝐫𝐟", "ⓠⓤⓘⓑⓝⓐⓡⓕ", "qᴜɪʙɴᴀʀꜰ"),
        *("qui\u200bbna\u00adrf", "q̶u̶i̶b̶n̶a̶r̶f̶", "quib<b>narf</b>", "qu**ib**narf", "qu&#105;bnarf"),
        *("**qu1bnarf**", "_quibnarf_", "big-qu1bnarf", "ok,qu1bnarf,ok", "🙂qu1bnarf🙂"),
        *("<b>quibnarf</b>", "qu1bnarf!you", "qu1bnarf's", "http://a.example/quibnarf"),
    ],
)
def test_a_blocked_word_is_found_through_its_disguise(written):
    assert BLOCKED.find(written) == BLOCKED.find(f"what a {written} I say") == "quibnarf"


@pytest.mark.parametrize(
    ("text", "word"),
    [
        *(("a$$", "ass"), ("u r a a s s", "ass"), ("GO   AWAY.", "go away"), ("I like C++", "c++")),
        *(("g0 aw4y", "go away"), ("go-away", "go away"), ("g o a w a y", "go away")),
        *(("goaway", "go away"), ("1 4 8 8", "1488"), ("see spam.example/x", "spam.example")),
        *(
            ("hi🖕🏽", "🖕"),
            ("你是傻瓜吗", "傻瓜"),
            ("ты ДУPAK", "дурак"),
            ("half wit", "half-wit"),
        ),
    ],
)
def test_phrases_signs_and_other_scripts_are_blocked_too(text, word):
    assert BLOCKED.find(text) == word


@pytest.mark.parametrize(
    "text",
    [
        *("quibnarfish", "unquibnarf", "class assets, as I assess", "c l a s s", "455 of them"),
        *("good", "he'll say hello", "my pen is blue", "pen-is", "a therapist", "c and d", "14888"),
        *("go. Away we went", "вынеси сор", "don't", "un año", "q******f", "spam example", ""),
    ],
)
def test_only_whole_words_are_blocked_and_no_real_word_is_a_disguise(text):
    assert BLOCKED.find(text) is None


def test_a_list_that_has_been_used_pickles():
    assert BLOCKED.find("a55") == pickle.loads(pickle.dumps(BLOCKED)).find("a55") == "ass"


def test_allowed_words_go_whole_and_all_else_keeps_its_place():
    allowed = AllowList(["Hancock", "kill -9", "O’Dick"])
    text = "İ HANCOCK's Hancocks kill  -9, kill -99, o'dick kill"
    assert allowed.blanked(text, "_") == "İ _______'s Hancocks ________, kill -99, ______ kill"


@given(st.text(st.sampled_from("ab İß.*-_'t1@ \n\u0301\u200b&#;<>") | st.characters(), max_size=40))
def test_no_text_around_a_word_hides_it(text):
    assert BLOCKED.find(f"{text} quibnarf {text}")
    blanked = AllowList(["quibnarf"]).blanked(f"{text} quibnarf {text}")
    assert blanked == f"{text}          {text}"
