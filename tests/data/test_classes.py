import numpy as np
import pytest

from mgel_tf import InputError
from mgel_tf.data.classes import abusive_classes, class_examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.data.training_rows import read_training_rows

CLASSES = ReadOptions(classes=True)


def test_spellings_are_one_class_and_an_empty_cell_is_none_of_them():
    rows = class_examples(list("abcdef"), ["Hate speech", "none", None, "hate_speech ", 1, 1.0])
    assert rows.labels == ("1", "Hate speech", "none")
    assert np.isnan(rows.targets[2]).all()
    assert np.delete(rows.targets, 2, axis=0).argmax(axis=1).tolist() == [1, 2, 1, 0, 0]


def test_files_with_different_classes_join(tmp_path):
    (first := tmp_path / "a.csv").write_text("text,label\na,none\nb,spam\nc,\n")
    (second := tmp_path / "b.csv").write_text("text,class\nd,NONE\ne,threat\n")
    rows = read_training_rows([str(first), str(second)], CLASSES)
    assert rows.labels == ("none", "spam", "threat")
    wanted = [[1, 0, 0], [0, 1, 0], [np.nan] * 3, [1, 0, 0], [0, 0, 1]]
    np.testing.assert_array_equal(rows.targets, wanted)
    with pytest.raises(InputError, match=r"row 3: 'threat' is none of"):
        read_examples(str(second), CLASSES, ["none", "spam"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label,class\na,b,c\n", "one column"),
        ("text,label\na,\n", "no row names a class"),
        ("text,label\n" + "".join(f"a,c{n}\n" for n in range(101)), "limit of 100"),
    ],
)
def test_a_column_that_holds_no_classes_is_refused(tmp_path, content, message):
    (path := tmp_path / "rows.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_examples(str(path), CLASSES)


def test_a_predicted_class_is_never_taken_for_the_truth(tmp_path):
    (path := tmp_path / "rows.csv").write_text(
        "text,input_class,a_score,flagged,class\nx,b,1,True,a\n"
    )
    assert read_examples(str(path), CLASSES).labels == ("b",)


def test_which_classes_are_abuse():
    assert abusive_classes(["None", "racism", "sexism"], ()) == ("racism", "sexism")
    assert abusive_classes(["0", "1"], ()) == ("1",)
    assert abusive_classes(["0", "1", "2"], ()) == ()
    assert abusive_classes(["none", "Spam", "threat"], ["spam"]) == ("Spam",)
    with pytest.raises(InputError, match="'sapm'"):
        abusive_classes(["none", "spam"], ["sapm"])
