import json
import subprocess
import sys

import pytest

from mgel_tf.cli.main import COMMANDS
from mgel_tf.models import loading
from tests import toy


def test_help_and_mistakes_do_not_import_tensorflow(tmp_path):
    lines = [["--help"], ["predict", "--input=absent.csv"], *([c, "--help"] for c in COMMANDS)]
    script = (
        f"import sys; from mgel_tf.cli.main import main; print([main(line) for line in {lines}],"
        " {'tensorflow', 'keras'} & set(sys.modules))"
    )
    out = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert out.splitlines()[-1] == f"{[0, 2] + [0] * len(COMMANDS)} set()"


def test_train_evaluate_and_export(cli, tmp_path):
    rows, model = toy.write_csv(tmp_path / "rows.csv"), tmp_path / "model"
    trained = cli(
        "train", "--config=nblr", f"--train={rows}", f"--output={model}", "--set=nblr.c=2"
    )
    assert "empty x 60 -> unknown" in trained.err
    assert "held-out rows" in trained.out and "ROC AUC" in trained.out
    assert loading.read(model).config.nblr.c == 2
    assert cli("train", f"--train={rows}", f"--output={model}").refused("--overwrite")
    assert "in the model's training data" in cli("evaluate", "--model", model, "--input", rows).err

    fresh, report = toy.write_csv(tmp_path / "fresh.csv", seed=5), tmp_path / "report.html"
    ran = cli("evaluate", "--model", model, "--input", fresh, "--format=json", "--report", report)
    insult = json.loads(ran.out)["labels"]["insult"]
    assert 0.95 < insult["intervals"]["roc_auc"][0] <= insult["roc_auc"]
    assert "False alarms" in report.read_text("utf-8")

    for version in "12":
        assert cli("export", "--model", model, "--output", tmp_path / "served").status == 0
        assert (tmp_path / "served" / version / "saved_model.pb").exists()
    assert cli("export", "--output", tmp_path / "served" / "1").refused("one version")


def test_evaluate_can_leave_out_training_texts(cli, nblr_folder, tmp_path):
    rows = toy.write_csv(tmp_path / "rows.csv", count=350)  # the model has seen the first 300
    ran = cli("evaluate", "--model", nblr_folder, "--input", rows, "--unseen", "--format=json")
    assert 45 <= json.loads(ran.out)["rows"] <= 50


def test_describe_counts_duplicates_and_overlap(cli, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nHi there,0\nhi THERE!,1\né,1\nx,\n", "utf-8")
    (tmp_path / "b.csv").write_text("text,label\nhi there,0\nnew,1\n")
    found = json.loads(cli("data", "describe", "--format=json", *sorted(tmp_path.iterdir())).out)
    first = found["sources"][f"{tmp_path}/a.csv"]
    assert (first["rows"], first["duplicates"], first["irregular_share"]) == (4, 1, 0.25)
    assert (first["labels"]["label"]["conflicts"], first["labels"]["label"]["unknown"]) == (1, 1)
    assert found["overlap"][0]["shared"] == 1


def test_list_says_how_each_corpus_is_had(cli, tmp_path):
    listed = json.loads(cli("data", "list", "--format=json", f"--data_dir={tmp_path}").out)
    states = {entry["name"]: entry["files"] for entry in listed}
    assert (states["olid"], states["waseem_twitter"]) == ("to download", "to supply")


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("preddict", "no command"),
        ("predict --modle=x hi", "did you mean --model"),
        ("predict --format=xml hi", "table|jsonl|csv"),
        ("predict --model=absent hi", "no model absent"),
        ("predict --model=. hi", "has no model.json"),
        ("predict --input=one.csv --text_column=body", "no column 'body'"),
        ("train --train=one.csv", "--output must be given"),
        ("train --train=one.csv --output=m", "one class only"),
        ("train --train=one.csv --output=m --set=nblr.cc=1", "unknown config key"),
        ("train --train=one.csv --output=m --config=absent", "no config"),
        ("evaluate --input=one.csv --input=one.csv", "one source"),
        ("train --train=one.csv --output=one.csv/m", "cannot write"),
        ("evaluate --input=one.csv", "one class only"),
        ("evaluate --input=olid:dev", "no split 'dev'"),
    ],
)
def test_a_mistake_is_one_line(cli, tmp_path, monkeypatch, line, phrase):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one.csv").write_text("text,label\na,1\nb,1\n")
    assert cli(*line.split()).refused(phrase)
    assert [path.name for path in tmp_path.iterdir()] == ["one.csv"]
