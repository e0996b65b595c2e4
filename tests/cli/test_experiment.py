import json
import math
import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mgel_tf.experiments.rows import load_rows
from mgel_tf.experiments.study import Study
from mgel_tf.models import loading
from tests import toy


@pytest.fixture
def experiment(cli, tmp_path):
    rows = toy.write_csv(tmp_path / "rows.csv")
    fixed = f"--corpus={rows}", "--label_columns=insult", f"--output={tmp_path}/out"
    return lambda *words: cli("experiment", *fixed, *words)


def runs_trained(ran):
    return len(re.findall(r"^Training \S+-seed\d", ran.err, re.M))


def results(tmp_path):
    return json.loads((tmp_path / "out" / "results.json").read_text("utf-8"))


def test_writes_means_and_deviations_and_skips_what_is_finished(experiment, tmp_path):
    small = [f"--set={k}={v}" for k, v in toy.small("cnn", epochs=1, learning_rate=1e-4).items()]
    assert runs_trained(experiment("--configs=nblr,cnn_byte", "--seeds=1", *small)) == 2
    ran = experiment("--configs=nblr,cnn_byte", "--seeds=2", *small)
    assert (runs_trained(ran), ran.err.count("is finished")) == (2, 2)

    found = results(tmp_path)
    runs, line = found["runs"]["cnn_byte"], found["summary"][1]
    areas = [run["labels"]["insult"]["roc_auc"] for run in runs]
    assert areas[0] != areas[1]
    assert line["all"]["roc_auc"] == {"mean": np.mean(areas), "deviation": np.std(areas, ddof=1)}
    assert f"{np.mean(areas):.4f} ± " in ran.out
    assert "- cnn_byte: with input.dimensions=16" in ran.out and "- nblr" not in ran.out
    assert [run["config"]["seed"] for run in runs] == [0, 1]
    assert runs[0]["data"] == runs[1]["data"] and len(runs[0]["data"]["test"]["sha256"]) == 64
    assert runs[0]["versions"]["tensorflow"].startswith("2.")
    assert 0 < runs[0]["irregular"]["insult"]["rows"] < runs[0]["labels"]["insult"]["rows"]
    assert loading.read(tmp_path / "out" / runs[0]["model"]).config.cnn.filters == 16
    assert (tmp_path / "out" / "results.md").read_text("utf-8") == ran.out
    assert (tmp_path / "out" / "results.png").read_bytes().startswith(b"\x89PNG")
    (test,) = found["comparisons"]
    assert test["pairs"] == 2 and f"{test['holm_p']:.4f}" in ran.out
    latex = (tmp_path / "out" / "results.tex").read_text("utf-8")
    assert f"cnn\\_byte & 2 & {line['rows']} & {np.mean(areas):.4f} $\\pm$ " in latex


def test_a_sweep_chooses_on_validation_rows_and_keeps_predictions(experiment, tmp_path):
    (tmp_path / "rows.csv").chmod(0o600)
    sweep = "--sweep=ngrams.word_sizes=[3,3],[1,1]", "--set=ngrams.character_sizes=[0,0]"
    ran = experiment("--configs=nblr", "--seeds=1", *sweep)
    assert runs_trained(ran) == 2 and "The sweep" in ran.out
    assert "Trying nblr with ngrams.word_sizes=[1, 1] (2 of 2)" in ran.err
    found = results(tmp_path)
    (run,), (worse, better) = found["runs"]["nblr"], found["sweep"]
    assert better["chosen"] and not worse["chosen"] and better["validation"] > worse["validation"]
    assert run["config"]["ngrams"]["word_sizes"] == [1, 1]
    assert len(list(tmp_path.glob("out/runs/*/test.json"))) == 1

    path = tmp_path / "out" / run["predictions"]
    kept = path.read_text("utf-8")
    rows = [json.loads(line) for line in kept.splitlines()]
    truth, scores = ([row[key]["insult"] for row in rows] for key in ("labels", "scores"))
    assert roc_auc_score(truth, scores) == pytest.approx(run["labels"]["insult"]["roc_auc"])
    assert truth == [any(word in row["text"] for word in toy.INSULTS) for row in rows]
    assert path.stat().st_mode & 0o077 == 0
    path.unlink()  # as in a run from before they were kept
    assert "Training" not in experiment("--configs=nblr", "--seeds=1", *sweep).err
    assert path.read_text("utf-8") == kept


def test_a_changed_config_or_corpus_runs_again_but_another_split_does_not(experiment, tmp_path):
    def trains(*words):
        return "Training " in experiment("--configs=nblr", "--seeds=1", *words).err

    assert trains("--measure_on=validation")
    assert "test" not in results(tmp_path)["runs"]["nblr"][0]["data"]
    assert not trains()
    assert trains("--set=nblr.c=1")
    toy.write_csv(tmp_path / "rows.csv", seed=1)
    assert trains()


def test_a_teacher_and_shared_members_are_runs_of_their_own(experiment, tmp_path):
    (tmp_path / "pair.toml").write_text(
        'kind = "mgel"\nmembers.one.extends = "nblr"\n'
        'members.two = { extends = "nblr", nblr.c = 1 }\nexperiment.share_members = true\n'
    )
    (tmp_path / "student.toml").write_text(
        f'extends = "nblr"\n[experiment]\nteacher = "{tmp_path}/pair.toml"\nspliced = 500\n'
    )
    configs = f"--configs=nblr,{tmp_path}/student.toml,{tmp_path}/pair.toml"
    ran = experiment(configs, "--seeds=1")
    names = re.findall(r"^Training (\S+)-seed\d", ran.err, re.M)
    assert names == ["nblr", "pair_two", "pair", "student"]
    (alone,), (student,), (pair,) = results(tmp_path)["runs"].values()
    assert pair["members"]["one"]["labels"] == alone["labels"]
    taught, plain = (loading.read(tmp_path / "out" / run["model"]) for run in (student, alone))
    assert taught.data["train"]["rows"] > plain.data["train"]["rows"] + 400
    assert runs_trained(experiment(configs, "--seeds=1")) == 0


@pytest.mark.slow
def test_a_second_stage_starts_from_the_first_ones_weights(experiment, tmp_path):
    first = tmp_path / "first.toml"
    first.write_text('extends = "cnn_byte"\ntraining = { epochs = 1, steps_per_epoch = 20 }\n')
    (tmp_path / "second.toml").write_text(
        'extends = "cnn_byte"\n'
        "training = { epochs = 1, steps_per_epoch = 2, learning_rate = 1e-9 }\n"
        f'experiment.first_stage = "{first}"\n'
    )
    configs = f"--configs={tmp_path}/second.toml,{first}"
    ran = experiment(configs, "--seeds=1")
    assert re.findall(r"^Training (\S+)-seed\d", ran.err, re.M) == ["first", "second"]
    runs = results(tmp_path)["runs"].values()
    after, before = (loading.read(tmp_path / "out" / run["model"]) for (run,) in runs)
    assert after.config.training.steps_per_epoch == 2 and after.data["init"] == before.data
    for name in (name for name in before.arrays if name.startswith("weights/")):
        np.testing.assert_allclose(after.arrays[name], before.arrays[name], atol=1e-6)
    first.write_text(first.read_text().replace("20", "21"))
    assert runs_trained(experiment(configs, "--seeds=1")) == 2


@pytest.mark.parametrize(
    ("config", "first", "phrase"),
    [
        ("nblr", "nblr", "is for"),
        ("cnn_byte", "cnn_word", "in 'input.granularity'"),
        ("cnn_byte", "bilstm_byte", "in 'kind'"),
        ("enhanced_bert_byte", "twitter_taught_byte", "has a teacher"),
        ("cnn_byte", "absent.toml", "the first stage: no config 'absent.toml'"),
    ],
)
def test_a_first_stage_that_does_not_fit_is_refused(experiment, tmp_path, config, first, phrase):
    ran = experiment(f"--configs={config}", f"--set=experiment.first_stage={first}")
    assert ran.refused(phrase) and not (tmp_path / "out").exists()


@pytest.mark.parametrize("key", ["teacher", "first_stage"])
def test_what_would_pass_over_an_earlier_run_refuses_it(cli, experiment, tmp_path, key):
    rows, setting = toy.write_csv(tmp_path / "own.csv"), f"experiment.{key}=cnn_byte"
    flags = "--config=cnn_byte", f"--train={rows}", f"--output={tmp_path / 'model'}"
    assert cli("train", *flags, f"--set={setting}").refused(f"'experiment.{key}'")
    ran = experiment("--configs=twitter_teacher", f"--set=members.subword.{setting}")
    assert ran.refused("member 'subword'", f"'experiment.{key}'")


@pytest.mark.slow
def test_one_pretrained_encoder_serves_every_seed_and_setting(experiment, tmp_path):
    """The text is the corpus itself, so the measured rows are in it."""
    small = toy.small_bert(steps=2) | {"training.epochs": 1, "training.steps_per_epoch": 2}
    text = f"--pretraining_text={tmp_path}/rows.csv", "--sweep=encoder.pooling=mean,max"
    ran = experiment("--configs=enhanced_bert_byte", "--seeds=1", *text, *toy.as_flags(small))
    assert (runs_trained(ran), ran.err.count("Pretraining ")) == (2, 1)
    assert "test rows are pretraining texts" in ran.err


@pytest.mark.parametrize("name", ["raw.csv", "raw.txt"])
def test_reading_flags_apply_to_a_table_of_pretraining_text_but_not_a_shard(
    cli, tmp_path, monkeypatch, name
):
    texts, labels = toy.corpus()
    rows = "".join(f'"{t}",{y}\n' for t, y in zip(texts, labels["insult"], strict=True))
    (tmp_path / "rows.csv").write_text(f"said,label\n{rows}", "cp1252", "replace")
    (tmp_path / "raw.csv").write_text("text,said\nother,café\n", "cp1252")
    (tmp_path / "raw.txt").write_text("café\n", "utf-8")
    given = []
    monkeypatch.setattr(
        "mgel_tf.cli.experiment.Study", lambda *a: given.append(a[2]) or Study(*a[:2])
    )
    monkeypatch.chdir(tmp_path)
    flags = "--configs=nblr", "--corpus=rows.csv", "--seeds=1", f"--pretraining_text={name}"
    ran = cli("experiment", *flags, "--text_column=said", "--encoding=cp1252", "--output=out")
    assert (ran.status, given[0].sample(5, 0)) == (0, ["café".encode()])


def test_the_papers_figures_stand_only_beside_its_corpus(cli, experiment, tmp_path):
    assert "Paper" not in experiment("--configs=twitter_nblr", "--seeds=1").out
    texts, labels = toy.corpus()
    (tmp_path / "waseem_twitter").mkdir()
    lines = [
        f"1\t{t}\t{'sexism' if y else 'none'}\n"
        for t, y in zip(texts, labels["insult"], strict=True)
    ]
    (tmp_path / "waseem_twitter" / "data.csv").write_text("".join(lines), "utf-8")
    flags = "--seeds=1", "--split_seeds=2", f"--data_dir={tmp_path}", f"--output={tmp_path}/out"
    assert "| 0.9105 " in cli("experiment", "--configs=twitter_nblr", *flags).out
    first, second = results(tmp_path)["runs"]["twitter_nblr"]
    assert first["data"]["test"] != second["data"]["test"]


def test_takes_files_that_are_already_split(cli, tmp_path):
    train, test = (toy.write_csv(tmp_path / f"<{n}>|.csv", count=n, seed=n) for n in (200, 50))
    flags = "--configs=nblr", "--seeds=1", f"--output={tmp_path}/out", f"--train={train}"
    assert cli("experiment", *flags).refused("--test")
    assert "also training texts" in cli("experiment", *flags, f"--test={train}").err
    out = cli("experiment", *flags, f"--test={test}").out
    assert "nblr: insult" in out and "nblr: threat" in out and r"\<50\>\|.csv" in out
    assert results(tmp_path)["runs"]["nblr"][0]["labels"]["insult"]["rows"] == 50


@pytest.mark.parametrize("corpus", ["twitter", "wikipedia"])
def test_a_group_has_each_published_row(corpus):
    rows = load_rows([f"table2_{corpus}"], {})
    assert {row.name for row in rows} == {f"{corpus}_{name}" for name in ["nblr", *toy.NETWORKS]}
    published = [row.setting.published for row in rows]
    assert not any(math.isnan(p.roc_auc + p.pr_auc + p.mcc + p.f1) for p in published)


@pytest.mark.parametrize(
    ("flag", "phrase"),
    [
        ("--set=cnn.filters=8", "unknown config key"),
        ("--set=ngrams.size=8", "nblr: unknown config key"),
        ("--configs=cnn", "no config"),
        ("--seeds=0", "seeds"),
        ("--set=experiment.teacher=nobody", "no config"),
        ("--pretraining_text=absent.txt", "absent.txt"),
        ("--sweep=nblr.c", "has no values"),
        ("--sweep=nblr.c=1,-1", "nblr.c"),
        ("--sweep=nblr.d=1,2", "unknown config key"),
        ("--sweep=seed=1,2", "--seeds"),
    ],
)
def test_a_mistake_is_found_before_any_run(experiment, tmp_path, flag, phrase):
    assert experiment("--configs=nblr", flag).refused(phrase)
    assert not (tmp_path / "out").exists()
