import math

import numpy as np
import pytest

from mgel_tf import InputError
from mgel_tf.experiments import sweep, tables
from mgel_tf.experiments.rows import Setting, load_rows
from mgel_tf.experiments.significance import holm, paired_tests
from mgel_tf.experiments.summary import summarize


def result(area, rows="a"):
    figures = {"toxicity": {"rows": 9, "roc_auc": area}}
    sizes = {"parameters": 1, "seconds": 1, "data": {"test": {"sha256": rows}}}
    return {"labels": figures, "tuned": figures, "irregular": {}, **sizes}


def line(name, areas, rows="a"):
    return next(summarize(name, Setting(), [result(area, rows) for area in areas], "test"))


def test_a_small_steady_gain_holds_and_a_large_unsteady_one_does_not():
    base = line("base", [0.7, 0.8, 0.9])
    (steady,) = paired_tests([base, line("steady", [0.709, 0.81, 0.911])])
    t = 0.01 / (0.001 / math.sqrt(3))  # with two degrees of freedom, p has a closed form
    assert steady["p"] == pytest.approx(1 - t / math.sqrt(2 + t * t))
    assert (steady["better"], steady["holds"]) == ("steady", True)
    (lucky,) = paired_tests([base, line("lucky", [0.95, 0.79, 0.9])])
    assert lucky["difference"] > steady["difference"] and not lucky["holds"]


def test_repeats_of_one_run_are_no_evidence_and_other_rows_are_not_compared():
    lines = [line("a", [0.9] * 5), line("b", [0.8] * 5), line("c", [0.5] * 5, rows="other")]
    (test,) = tests = paired_tests(lines)
    assert (test["pairs"], test["holds"]) == (1, False)
    assert "untested |" in tables.markdown([*tables.tables(lines, "test", tests, [])], [])


def test_holms_correction():
    found = holm([0.04, math.nan, 0.01, 0.03, 0.6])
    np.testing.assert_allclose(found, [0.09, math.nan, 0.04, 0.09, 0.6])


def test_a_name_stays_text_in_latex():
    found = tables.latex([tables.Table("5%", [["a", "b"], ["[x]_1 & \\y", "1 ± 2"]])], ["a\nb"])
    assert r"{[}x]\_1 \& \textbackslash{}y & 1 $\pm$ 2 \\" in found
    assert r"\caption{5\%}" in found and "\nb" not in found


def test_a_grid_has_each_combination_for_the_configs_with_those_sections():
    points = sweep.grid(["nblr.c=1, .5", "threshold=half,macro_f1"], {})
    assert points[3] == {"nblr.c": 0.5, "threshold": "macro_f1"}
    found = sweep.candidates(["nblr", "cnn_byte"], {}, points)
    assert len(found["nblr"]) == 4
    assert [own.point for own in found["cnn_byte"]] == [
        {"threshold": t} for t in ("half", "macro_f1")
    ]
    with pytest.raises(InputError, match="twice"):
        sweep.grid(["nblr.c=1,2"], {"nblr.c": 3})
    with pytest.raises(InputError, match="limit"):
        sweep.grid([f"key{n}=1,2" for n in range(40)], {})


def test_each_split_chooses_by_its_own_validation_rows():
    def validate(config):
        return result(0.9 if config.nblr.c == config.split_seed + 1 else 0.8)

    among = sweep.candidates(["nblr"], {}, sweep.grid(["nblr.c=1,2"], {}))["nblr"]
    configs, _ = sweep.choose(load_rows(["nblr"], {})[0], among, 2, 2, validate)
    runs = [(own.split_seed, own.seed, own.nblr.c) for own in configs]
    assert runs == [(0, 0, 1), (0, 1, 1), (1, 0, 2), (1, 1, 2)]
