import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.data.examples import Examples
from tools.benchmark import peers, report, scaling
from tools.benchmark.contestants import BERTS, LOADERS

ROWS = Examples.of([f"{'bad' if n % 2 else 'good'} {n}" for n in range(200)], np.arange(200) % 2)


@given(st.floats(0.01, 0.99), st.integers(1, 100))
def test_every_start_of_a_mix_has_its_rate(rate, count):
    texts = peers.mix(ROWS, rate, count)
    assert len(set(texts)) == count
    abusive = np.cumsum([text.startswith("bad") for text in texts])
    assert np.all(np.abs(abusive - rate * np.arange(1, count + 1)) < 1)


def test_made_up_rows_are_distinct():
    header, *rows = scaling.made_up_rows(ROWS, 500)
    assert header == ("text", "label")
    assert len(set(rows)) == 500


def test_a_ratio_above_one_means_that_ours_is_faster(tmp_path):
    def figures(name):
        speed = 8 if name in ("accurate", "multilingual") else 2
        return {
            "rates": {"tweets, natural": speed, "comments, natural": speed},
            "one": [1 / speed, 1],
            "start": 1,
            "memory": 1,
            "roc_auc": {} if name in BERTS else {"tweets": 0.8, "comments": 0.9},
        }

    results = {name: figures(name) for name in LOADERS}
    assert report.tables(results).splitlines()[-1].split()[-3:] == ["4.0"] * 3
    report.save_plot(results, tmp_path / "peers.png")
    assert (tmp_path / "peers.png").read_bytes().startswith(b"\x89PNG")
