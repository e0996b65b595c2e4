import csv
import json

import numpy as np

from mgel_tf.moderation.picking import pick
from tests import toy


def test_doubtful_texts_come_first_and_no_topic_or_copy_crowds_out_the_rest(nblr):
    draw = np.random.RandomState(0)
    topics = [[f"{topic}{letter}" for letter in "abcdefghij"] for topic in ("x", "y", "z")]
    texts = [" ".join(draw.choice(topics[n], 4, False)) for n in [0] * 200 + [1] * 20 + [2] * 20]
    texts += [f"@user{n} win a prize of {n} at https://a.example/{n}" for n in range(30)]
    scores = np.full((len(texts), 2), 0.45, "f4")
    scores[220:240] = 1e-5
    rows = np.array(pick(nblr.artifact, [text.encode() for text in texts], scores, 8))
    first, second, sure, copies = np.bincount(np.digitize(rows, [200, 220, 240]), minlength=4)
    assert first and second and (sure, copies) == (0, 1)


def test_picked_rows_keep_their_columns_and_train(cli, nblr, nblr_folder, tmp_path):
    texts, labels = toy.corpus(100, seed=3)
    rows = [{"id": n, "text": t, "insult": labels["insult"][n]} for n, t in enumerate(texts)]
    known = [{"text": text} for text in toy.corpus()[0]]
    lines = [*rows, *rows, *known, {"text": None}, {"text": " "}]
    (pile := tmp_path / "pile.jsonl").write_text("\n".join(map(json.dumps, lines)))
    words = "data", "pick", f"--model={nblr_folder}", f"--input={pile}"
    assert "30 of the 502" in cli(*words, "--rows=30", f"--output={tmp_path}/p.csv").out
    picked = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    assert len({row["text"] for row in picked}) == 30
    assert all(texts[int(row["id"])] == row["text"] for row in picked)
    train = f"--init={nblr_folder}", f"--train={tmp_path}/p.csv", f"--output={tmp_path}/m"
    assert "Of the 30 rows" in cli("train", *train).out
    assert "there are only" in cli(*words, "--rows=999", f"--output={tmp_path}/p.jsonl").err
    assert cli(*words, f"--output={pile}").refused("is the input too")
    assert cli(*words, f"--output={tmp_path}/p.xlsx").refused(".csv or a .jsonl")
    assert cli("data", "list", "--rows=3").refused("data pick")
