import sqlite3

import numpy as np
import pytest

from mgel_tf import InputError
from mgel_tf.data.examples import Examples
from mgel_tf.models.bert.cache import caching
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.registry import load_config
from mgel_tf.workflows import training
from tests import toy

SHORT = {"encoder.tuned_layers": 1, "training.epochs": 1, "training.steps_per_epoch": 12}
TEXTS = [*toy.corpus(20, seed=5)[0], "", "a [PAD] idiot <pad> [PAD]", "the river " * 60]


def trained(family, **more):
    start = {"encoder.start": toy.HUB / family, "training.learning_rate": 0.01}
    rows = Examples.of(*toy.corpus(100))
    config = load_config("bert", start | SHORT | more)
    return training.train(config, rows, Examples.none(rows.labels)).artifact


def entries(folder):
    table = sqlite3.connect(folder / "cache.sqlite")
    (count,) = table.execute("SELECT COUNT(*) FROM rows").fetchone()
    table.close()
    return count


def test_it_changes_no_model_and_a_second_seed_adds_no_state(tmp_path):
    expected = Classifier(trained("bert")).predict(TEXTS)
    with caching(tmp_path / "cache"):
        artifact = trained("bert")
        states = entries(tmp_path / "cache")
        trained("bert", seed=1)
    assert 90 < states == entries(tmp_path / "cache")
    assert Classifier(artifact).predict(TEXTS) == pytest.approx(expected, abs=1e-4)
    assert (tmp_path / "cache").stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_each_model_finds_its_own_scores_there(tmp_path):
    artifacts = [trained("roberta", seed=seed) for seed in (0, 1)]
    expected = [Classifier(own).predict(TEXTS) for own in artifacts]
    assert np.abs(expected[0] - expected[1]).max() > 1e-3
    with caching(tmp_path):
        for artifact, scores in zip(artifacts, expected, strict=True):
            model = Classifier(artifact)
            assert model.predict(TEXTS[:9]) == pytest.approx(scores[:9], abs=1e-5)
            assert model.predict(TEXTS[::-1]) == pytest.approx(scores[::-1], abs=1e-5)
            assert model.predict([]).shape == (0, 2)


def test_a_file_that_is_no_cache_is_named_and_kept(tmp_path):
    (tmp_path / "cache.sqlite").write_text("years of work" * 20)
    with pytest.raises(InputError, match="cannot keep a cache"), caching(tmp_path):
        pass
    assert (tmp_path / "cache.sqlite").read_text() == "years of work" * 20
