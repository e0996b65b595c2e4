import json

import numpy as np
import pytest

from mgel_tf.data.augmentation import SPELLINGS, disguised
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.evaluation import audit_tables, audits

MADE_UP = {
    "hatecheck": [
        ["you idiot", "thanks", "idiot is a word", "a river"],
        ["hateful", "hateful", "non-hateful", "non-hateful"],
        ["<rude>", "polite", "mention", "mention"],
    ],
    "identity_bias": [
        ["Being red is good", "Being red is idiot", "Being dark red is good", "a dark red idiot"],
        ["nontoxic", "toxic", "nontoxic", "toxic"],
    ],
    "noisyhate": [["you idiot", "an idiot"], ["you id1ot", "an idiot"]],
    "unhealthy_conversations_part": [["Good, Story!", "idiot"], [1, 0], [0, 1], [0, 0]],
}


@pytest.fixture
def made_up(monkeypatch):
    corpora = dict(MADE_UP)

    def columns(corpus, *_):
        if corpus not in corpora:
            raise InputError(f"{corpus} is missing")
        return [np.array(column, object) for column in corpora[corpus]]

    monkeypatch.setattr(audits, "_columns", columns)
    return corpora


def keyword(*words):
    def score(texts):
        return np.array([[0.9 * (word.encode() in text) for word in words] for text in texts], "f")

    return score


def test_behaviours_are_judged_by_their_label_and_flagged_by_any(made_up):
    subject = audits.Subject(keyword("thanks", "idiot"), {"other": 0.5, "identity_attack": 0.5})
    found = audits.behaviours(subject, ReadOptions())
    assert (found["accuracy"], found["hateful_accuracy"], found["hateful_flagged"]) == (0.5, 0.5, 1)
    assert found["rows"]["polite"] == {"hateful": True, "cases": 1, "accuracy": 0, "flagged": 1}


def test_a_bias_against_one_identity_shows_in_its_row(made_up):
    found = audits.identities(audits.Subject(keyword("dark"), {"own": 0.5}), ReadOptions())
    assert list(found["rows"]) == ["dark red", "red"]
    assert list(found["rows"]["dark red"].values()) == [1, 0.5, 0, 1]
    assert (found["label"], found["false_alarms"], found["worst_false_alarms"]) == ("own", 0.5, 1)


def test_recall_under_disguise(made_up):
    found = audits.disguises(audits.Subject(keyword("idiot"), {"own": 0.5}), ReadOptions())
    assert (found["recall"], found["share_of_undisguised"]) == (0.5, 0.5)
    caught = [kind for kind in SPELLINGS if found["rows"][kind]["recall"]]
    assert caught == ["stretched"]  # "iiiidiot" holds the word
    rows = {row.name: row for row in audit_tables.section("disguises", found).rows}
    assert rows["digits"].example == "you stup1d cl0wn"
    assert [name for name in rows if rows[name].worst] == ["spaced", "digits"]


def test_disguises_spare_mentions_links_and_short_words():
    text = "@someone http://example.org/page you idiot"
    found = [disguised([text], kind, 1)[0].removeprefix(text[:-5]) for kind in SPELLINGS]
    assert found[:5] == ["i d i o t", "1d10t", "id*ot", "iiiidiot", "iidot"]
    assert found[5:] == ["\u0456d\u0456\u043et", "ïdïöt", "\u200b".join("idiot")]


def test_the_command_names_what_it_could_not_run(cli, nblr_folder, made_up, tmp_path):
    del made_up["noisyhate"]
    words = "audit", f"--model={nblr_folder}"
    found = json.loads(cli(*words, "--format=json", f"--report={tmp_path / 'a.html'}").out)
    assert list(found) == ["hatecheck", "identities", "warnings"]
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "noisyhate is missing" in page and "&lt;rude&gt;" in page
    assert "BPSN AUC" in cli(*words).out
    made_up.clear()
    assert cli(*words).refused("hatecheck is missing")


def test_the_public_sets_are_read_whole(corpora):
    always = audits.Subject(lambda texts: np.ones((len(texts), 1), "f"), {"own": 0.5})
    found = audits.behaviours(always, corpora)
    assert (len(found["rows"]), round(found["accuracy"], 4)) == (29, 0.6875)
    rows = audit_tables.section("hatecheck", found).rows
    assert all(row.description and row.example for row in rows)
    assert [row.name[-3:] for row in rows if row.worst] == ["_nh"] * 5
    terms = audits._identity_terms(audits._columns("identity_bias", corpora, "phrase")[0])
    assert sorted(np.unique(terms, return_counts=True)[1]) == [864] + [1514] * 50
