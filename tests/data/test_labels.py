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
