import math

import numpy as np
import pytest

from mgel_tf import InputError
from mgel_tf.data.labels import read_label
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples

NAN = math.nan


@pytest.mark.parametrize(
    ("cells", "positive", "expected"),
    [
        ([0, 1, "1.0", " 0 ", None, "", NAN], [], [0, 1, 1, 0, NAN, NAN, NAN]),
        ([True, "FALSE", "Yes", "no", "N/A"], [], [1, 0, 1, 0, NAN]),
        ([0.5, "0.49", "0,7", "20%", "80 %"], [], [1, 0, 1, 0, 1]),
        (["Racism ", "none", "sexism", "", "NULL"], ["racism", "SEXISM"], [1, 0, 1, NAN, 0]),
        ([0, 1, 2, "2.0"], ["0", "2"], [1, 0, 1, 1]),
        (["spam,hate", "spam", ["hate"], []], ["hate"], [1, 0, 1, 0]),
        (["['spam', 'hate']", '["hate"]', "[]"], ["hate"], [1, 1, 0]),
    ],
)
def test_labels_as_people_write_them(cells, positive, expected):
    np.testing.assert_array_equal(read_label("label", cells, positive, str)[0], expected)


@pytest.mark.parametrize("odd", [2, -1, "toxic", "inf", "150%"])
def test_another_value_is_never_guessed(odd):
    with pytest.raises(InputError, match="^2: .*--positive"):
        read_label("label", [0, 1, odd], [], str)


def test_the_account_gives_each_values_count_and_meaning():
    account = read_label("label", ["yes", "no", "no", ""], [], str)[1]
    assert account.endswith("'yes' x 1 -> positive; 'no' x 2 -> negative; empty x 1 -> unknown")


@pytest.fixture
def source(tmp_path):
    (tmp_path / "a.csv").write_text("id,text,author,toxic,threat\n0,a,ann,1,0\n1,b,bo,0,\n")
    return str(tmp_path / "a.csv")


def test_several_columns_are_found_and_matched_to_a_models_labels(source):
    assert read_examples(source, ReadOptions()).labels == ("toxic", "threat")
    matched = read_examples(source, ReadOptions(), ["threat", "toxicity"])
    assert matched.labels == ("toxicity", "threat")
    lone = read_examples(source, ReadOptions(label_columns=["TOXIC"]), ["first", "second"])
    assert lone.labels == ("first",)


def test_a_misspelt_class_is_refused(source):
    with pytest.raises(InputError, match="'anne', which no row has"):
        read_examples(source, ReadOptions(label_columns=["author"], positive=["ann", "anne"]))


@pytest.mark.parametrize("both", ["rude#threat", "threat / Rude", "rude+threat", "rude\nthreat"])
def test_a_list_of_classes_has_any_usual_separator(both):
    cells = [both, "not rude", "non-rude", "counter_rude", "prude"]
    assert read_label("label", cells, ["rude"], str)[0].tolist() == [1, 0, 0, 0, 0]


@pytest.mark.parametrize("value", ["rude threat", "rude:threat", "threat-rude", "{'rude': False}"])
def test_a_value_that_may_list_an_abusive_class_is_refused(value):
    with pytest.raises(InputError, match="^1: .*may be a class of its own"):
        read_label("label", ["rude", value], ["rude"], str)
    assert read_label("label", ["ok", value], ["rude", value], str)[0].tolist() == [0, 1]


def test_soft_labels_stay_shares():
    targets = read_label("label", ["0,25", "75%", "yes", 0, ""], [], str, soft=True)[0]
    np.testing.assert_array_equal(targets, [0.25, 0.75, 1, 0, NAN])


@pytest.mark.parametrize("human", ["label", "removed"])
def test_stored_scores_are_not_taken_for_the_truth(tmp_path, human):
    (tmp_path / "a.csv").write_text(f"text,TOXICITY,{human}\na,0.9,0\nb,0.2,1\n")
    with pytest.raises(InputError, match=f"'TOXICITY' or '{human}' could.*--label_columns"):
        read_examples(str(tmp_path / "a.csv"), ReadOptions(), ["toxicity"])
    chosen = read_examples(
        str(tmp_path / "a.csv"), ReadOptions(label_columns=[human]), ["toxicity"]
    )
    assert chosen.targets.tolist() == [[0], [1]]


def test_our_own_results_are_not_taken_for_the_truth(tmp_path):
    (tmp_path / "a.csv").write_text("text,removed,toxicity_score,flagged\na,0,0.9,True\n")
    assert read_examples(str(tmp_path / "a.csv"), ReadOptions()).labels == ("removed",)


def test_labels_may_be_nested_or_in_a_txt_file(tmp_path):
    rows = '{"text": "a", "mod": {"bad": true, "seen": 0}}\n{"text": "b", "mod": null}\n'
    (tmp_path / "a.jsonl").write_text(rows)
    nested = read_examples(str(tmp_path / "a.jsonl"), ReadOptions(label_columns=["mod.Bad"]))
    np.testing.assert_array_equal(nested.targets, [[1], [NAN]])
    (tmp_path / "a.txt").write_text("text\tlabel\nyou fool\t1\n")
    assert read_examples(str(tmp_path / "a.txt"), ReadOptions()).texts == [b"you fool"]


def test_a_large_cell_is_not_kept_and_is_no_label(tmp_path):
    (tmp_path / "a.csv").write_text(f"text,label,page\na,1,{'x' * 9999}\n")
    assert read_examples(str(tmp_path / "a.csv"), ReadOptions()).labels == ("label",)
    with pytest.raises(InputError, match="row 2: 'page' is too long"):
        read_examples(str(tmp_path / "a.csv"), ReadOptions(label_columns=["page"]))


def test_a_column_of_weights_is_no_label(tmp_path):
    source, options = tmp_path / "a.csv", ReadOptions(weight_column="trust")
    source.write_text("text;bad;Trust\na;1;0\nb;0;\nc;1;0,5\n")
    examples = read_examples(str(source), options)
    assert (examples.labels, examples.weights.tolist()) == (("bad",), [0, 1, 0.5])
    for weight in ("-1", "high", "1e99", "1,500"):
        source.write_text(f"text;bad;trust\na;1;2\nb;0;{weight}\n")
        with pytest.raises(InputError, match=f"row 3: the weight is '{weight}'"):
            read_examples(str(source), options)
