import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from mgel_tf import InputError
from mgel_tf.moderation import languages
from mgel_tf.moderation.policy import Policy
from mgel_tf.moderation.policy_file import write_levels

MODEL = SimpleNamespace(labels=("insult", "toxicity", "threat"), thresholds=[0.5] * 3, languages=())
RULES = """
allow = ["Quibnarf Smith"]  # a member
block = ["quibnarf", "go away"]
languages = ["en-GB"]
corrections = "c.jsonl"
[review]
toxicity = 0.3
[hide]
toxic = 0.9
threat = 0.8
"""


@pytest.fixture
def load(tmp_path):
    def load(content, model=MODEL):
        (tmp_path / "p.toml").write_bytes(content.encode(errors="surrogateescape"))
        return Policy.load(tmp_path / "p.toml", model)

    return load


def judged(policy, text, *scores):
    return policy.judge(MODEL, [text], np.array([scores]))[0]


@pytest.mark.parametrize(
    ("text", "scores", "action", "reason"),
    [
        ("hello", (0.99, 0.29, 0.79), "allow", "no score reaches a level"),
        ("hello", (0, 0.3, 0), "review", "toxicity 0.300 reaches the level 0.3"),
        ("hello", (0, 0.85, 0.8), "hide", "threat 0.800 reaches the level 0.8"),
        ("a qu1bnarf", (0, 0, 0), "hide", "blocked word 'quibnarf'"),
        ("go quibnarf smith away", (0, 0, 0), "allow", "no score reaches a level"),
        ("Quibnarf Smith, a quibnarf", (0, 0, 0), "hide", "blocked word 'quibnarf'"),
        ("Das ist die dicke Katze", (1, 1, 1), "review", "language 'de' is not among 'en'"),
        ("Das ist die dicke quibnarf", (0, 0, 0), "hide", "blocked word 'quibnarf'"),
    ],
)
def test_the_first_rule_that_applies_decides(load, text, scores, action, reason):
    policy = pickle.loads(pickle.dumps(load(RULES)))
    assert judged(policy, text, *scores)[:2] == (action, reason)


def test_without_levels_what_the_model_flags_is_reviewed(load):
    assert [judged(load(""), "a", 0, 0, s).action for s in (0.4, 1)] == ["allow", "review"]
    assert judged(load("hide.threat = 1"), "a", 1, 1, 1).action == "allow"


def test_a_correction_outranks_every_rule_and_not_abusive_clears_every_label(load):
    policy = load(RULES)
    for answers, action, scores in (
        ({"threat": 0}, "hide", [0.75, 0.75, 0]),  # by its blocked word still
        ({"toxicity": 0}, "allow", [0, 0, 0]),
        ({"insult": 1}, "hide", [1, 0, 0]),
    ):
        policy.corrections.add("quibnarf", answers)
        for own in (policy, load(RULES)):
            found = judged(own, "quibnarf", 0.75, 0.75, 0.875)
            assert (found.action, found.scores.tolist()) == (action, scores)
            assert found.flagged == (action == "hide")


def test_an_allowed_word_does_not_hide_the_abuse_around_it(load, nblr):
    texts = ["the Moron river", "moron is a loser", b"the \xff river"]
    found = load('allow = ["moron"]', nblr).decide(nblr, iter(texts))
    assert [own.action for own in found] == ["allow", "review", "allow"]
    assert nblr.predict(texts)[0, 0] > 0.5 and (found[2].scores == nblr.predict(texts)[2]).all()


@pytest.mark.parametrize(
    ("content", "line", "phrase"),
    [
        ('# blok\n\nblok = ["a"]', 3, "unknown key 'blok'"),
        ('allow = []\nblock = "a"', 2, "must be a list"),
        ('block = [\n"a",\n  7,\n]', 3, "in quotes"),
        ('block = [\n"a",\n"",\n]', 3, "1 to 200 characters"),
        ('allow = ["a"]\nblock = [\n"b",\n"A"]', 4, "allowed too"),
        ('\nlanguages = ["en",\n"english"]', 3, "unknown language"),
        ("[review]\nthreat = 0.1\n[hide]\n# threat = 1\nthreat = 80", 5, "from 0 to 1"),
        ("[hide]\r\nthreat = true", 2, "from 0 to 1"),
        ("[hide]\nthreat = nan", 2, "from 0 to 1"),
        ("\nreview = { threat = 0.1, treat = 0.1 }", 2, "no label 'treat'"),
        ("[hide]\ntoxic = 0.5\ntoxicity = 0.6", 3, "has a level already"),
        ("[hide]\nthreat = 0.5\n[review]\nthreat = 0.6", 4, "nothing is left to review"),
        ('[hide]\nblock = ["a"]', 2, "move 'block' above"),
        ("\nhide = 0.9", 2, r"write \[hide\]"),
        ("\n[reviw]\nthreat = 0.1", 2, "unknown key 'reviw'"),
        ('\ncorrections = "c.csv"', 2, "with .jsonl"),
        ('\ncorrections = "no/c.jsonl"', 2, "no folder"),
        ("\nallow = [a]\n\n", 2, "not valid TOML"),
        ('\nallow = ["a"\n', 2, "not valid TOML"),
        ('\nallow = ["caf\udce9"]', 2, "not UTF-8"),
    ],
)
def test_a_wrong_policy_is_refused_by_its_line(load, content, line, phrase):
    with pytest.raises(InputError, match=f"p.toml, line {line}: .*{phrase}"):
        load(content)


def test_levels_are_written_among_what_is_there(load, tmp_path):
    load("\ufeff" + RULES)
    write_levels(tmp_path / "p.toml", {"hide": {"toxicity": 0.75}, "review": {"insult": 0.25}})
    expected = RULES.replace("0.9", "0.75").replace("0.3\n", "0.3\ninsult = 0.25\n")
    assert (tmp_path / "p.toml").read_text() == expected


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "ok",
            "gg wp",
            "😂😂🔥",
            "¯\\_(ツ)_/¯",
            "( ͡° ͜ʖ ͡°)",
            "ಠ_ಠ",
            "hahahahaha jajaja",
            "12 345",
        ),
        *("u r sooo stoopid lmaooo", "thx m8 c u l8r", "wat r u doin tonite bruv", "déjà vu lol"),
        *("yuo aer a stpuid idoit", "Lewandowski, Szczęsny and Müller", "уоu аrе аn іdіоt"),
        *("@jose_garcia @müller https://es.example/hola-que-tal nice", "ｙｏｕ ａｒｅ ｓｏ ｂａｄ"),
        *(
            "idk tbh imo ngl smh",
            "plz halp i cant evn",
            "omg wtf lmfao rofl brb",
            "y0u 4r3 4 l0s3r",
        ),
    ],
)
def test_short_misspelt_or_wordless_english_is_never_foreign(text):
    assert languages.foreign(text, ["en"]) is None


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Ich habe die Datei gestern hochgeladen.", "de"),
        ("Le train est en retard ce matin, comme toujours.", "fr"),
        ("Die man heeft gisteren een nieuwe fiets gekocht.", "nl"),
        ("Muchas gracias por tu ayuda con el proyecto.", "es"),
        ("Спасибо, это было очень полезно", "ru"),
        ("今天天气很好", "zh"),
        ("Thank you for the detailed answer, it was helpful.", "en"),
    ],
)
def test_a_plain_sentence_has_its_language(text, code):
    assert languages.detect(text) == languages.foreign(text, ["fi"]) == code
    assert languages.foreign(text, ["fi", code]) is None
