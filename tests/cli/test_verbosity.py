import pytest

from mgel_tf.progress import progress


@pytest.fixture
def train(cli, tmp_path):
    """It reads the rows and says so, and then stops before it needs TensorFlow."""
    (tmp_path / "rows.csv").write_text("text,label\nhello,0\n")
    return lambda *words: cli(
        "train", f"--train={tmp_path}/rows.csv", f"--output={tmp_path}/m", *words
    )


@pytest.mark.parametrize("flag", ["--verbosity=-1", "--verbosity=warning", "-v=-3"])
def test_a_low_level_leaves_only_the_error_and_lasts_for_one_command(train, flag):
    ran = train(flag)
    assert ran.refused("one class") and len(ran.err.splitlines()) == 1
    assert progress("Reading", unit="rows").disable
    assert "1 rows" in train().err and not progress("Reading", unit="rows").disable


def test_a_high_level_adds_debugging_lines(cli, train):
    assert "debug: train has the flags" in train("--verbosity=1").err
    assert "debug: " not in train("--verbosity=0").err
    assert train("--verbosity=loud").refused("--verbosity", "warning")
    assert cli("data", "--help").out.count("--verbosity") == 1
