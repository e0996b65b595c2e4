import csv
import json
import tomllib
from collections import Counter

import pytest

import mgel_tf
from tests import toy

RULES = """# ours
allow = ["moron river"]
block = ["quibnarf"]
corrections = "c.jsonl"
review.threat = 0.5
hide.insult = 0.5
"""
ACTIONS = {
    "good music": "allow",
    "the Moron River": "allow",
    "moron river idiot": "hide",
    "a qu1bnarf": "hide",
    "we punch you": "review",
    "you loser": "allow",
}


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "c.jsonl").write_text('{"text": "you loser", "toxicity": 0}\n')
    (path := tmp_path / "p.toml").write_text(RULES)
    return path


@pytest.fixture
def posts(tmp_path):
    rows = [
        {"text": text, "insult": int(action == "hide"), "action": "old"}
        for text, action in ACTIONS.items()
    ]
    (path := tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path


def test_predict_bulk_and_python_agree(cli, nblr, nblr_folder, rules, posts, tmp_path):
    words = f"--model={nblr_folder}", f"--policy={rules}", f"--input={posts}"
    expected = mgel_tf.moderate(list(ACTIONS), mgel_tf.load_policy(rules), nblr)
    assert [row["action"] for row in expected] == list(ACTIONS.values())
    assert [row["flagged"] for row in expected] == [own != "allow" for own in ACTIONS.values()]
    rows = [*map(json.loads, cli("predict", *words, "--format=jsonl").out.splitlines())]
    assert [{key: row[key] for key in expected[0]} for row in rows] == expected
    assert rows[0]["input_action"] == "old"
    table = csv.DictReader(cli("predict", *words, "--format=csv").out.splitlines())
    assert [row["reason"] for row in table] == [row["reason"] for row in expected]
    shown = cli("predict", *words, "--explain").out
    assert "hide    moron river ⟦idiot⟧  (insult " in shown and "(blocked word 'quib" in shown
    assert "allow   you loser" in shown
    assert cli("bulk", *words, f"--output={tmp_path / 'out'}").status == 0
    lines = "".join(path.read_text() for path in tmp_path.glob("out/scores*")).splitlines()
    assert {row["text"]: row["action"] for row in map(json.loads, lines)} == ACTIONS


def test_a_wrong_policy_or_an_output_over_it_is_refused(cli, nblr_folder, rules, posts, tmp_path):
    words = f"--model={nblr_folder}", f"--policy={rules}", f"--input={posts}"
    assert cli("predict", *words, f"--output={rules}").refused("is the input too")
    assert cli("evaluate", *words, f"--report={tmp_path / 'c.jsonl'}").refused("corrections")
    assert cli("threshold", *words, "--share=0.5").refused("--action")
    rules.write_text(RULES + "hide.spam = 0.5")
    for more in (["predict"], ["evaluate"], ["bulk", f"--output={tmp_path / 'out'}"]):
        assert cli(*more, *words).refused("p.toml, line 7", "no label 'spam'")


def test_evaluate_measures_each_action(cli, nblr, nblr_folder, rules, posts, tmp_path):
    words = "evaluate", f"--model={nblr_folder}", f"--policy={rules}", f"--input={posts}"
    found = json.loads(cli(*words, "--format=json", "--by=action").out)
    hide = {"rows": 2, "share": 1 / 3, "abusive": 1, "of_all_abuse": 1}
    assert found["actions"]["hide"] == hide | {"rules": {"level": 1, "block": 1}}
    assert found["by"]["groups"]["old"]["actions"] == found["actions"]
    assert any("1 rows have a correction" in note for note in found["warnings"])
    texts, labels = toy.corpus()
    swapped = {"insult": labels["threat"], "threat": labels["insult"]}
    mgel_tf.train("nblr", texts, swapped).save(tmp_path / "old")
    report = tmp_path / "report.html"
    shown = cli(*words, f"--against={tmp_path / 'old'}", "--nolabels", f"--report={report}").out
    stricter, milder = shown.split("\nStricter\n")[1].split("\nMilder\n")
    assert "hide  moron river idiot" in stricter and "review  we punch you" in milder
    assert "<h2>Actions</h2>" in report.read_text()


def test_threshold_writes_levels_and_leaves_all_else(cli, nblr, nblr_folder, rules, tmp_path):
    rows, before = toy.write_csv(tmp_path / "rows.csv", seed=9), (nblr_folder / "model.json").stat()
    words = "threshold", f"--model={nblr_folder}", f"--input={rows}", f"--policy={rules}"
    texts, labels = toy.corpus(seed=9)
    new = ~nblr.artifact.trained_on(texts)
    texts = [text for text, kept in zip(texts, new, strict=True) if kept]

    def shares():
        counts = Counter(row["action"] for row in mgel_tf.moderate(texts, rules, nblr))
        return counts["review"] / len(texts), counts["hide"] / len(texts)

    cli(*words, "--action=hide", "--share=0.2")
    ran = cli(*words, "--action=review", "--share=0.1")
    assert all(0 <= most - own < 0.01 for most, own in zip((0.1, 0.2), shares(), strict=True))
    assert "the policy would now allow" in ran.out
    assert rules.read_text().startswith(RULES[: RULES.index("review")])
    cli(*words, "--action=hide", "--recall=1")
    levels = tomllib.loads(rules.read_text())
    assert levels["review"]["threat"] == levels["hide"]["threat"] and shares()[0] == 0
    assert (nblr_folder / "model.json").stat().st_mtime_ns == before.st_mtime_ns


def test_threshold_starts_a_policy(cli, nblr_folder, tmp_path):
    rows, path = toy.write_csv(tmp_path / "rows.csv", seed=9), tmp_path / "new" / "p.toml"
    words = "threshold", f"--model={nblr_folder}", f"--input={rows}", f"--policy={path}"
    ran = cli(*words, "--action=hide", "--precision=0.9", "--label_columns=insult")
    assert "no score sends a text to review" in ran.err
    assert cli(*words, "--action=review", "--share=0.001").refused("raise --share")
    cli(*words, "--action=review", "--share=0.1")
    found = {action: list(own) for action, own in tomllib.loads(path.read_text()).items()}
    assert found == {"hide": ["insult"], "review": ["insult", "threat"]}
