import pytest
import tensorflow_datasets as tfds

from mgel_tf import InputError
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples


class ToyPosts(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        label = tfds.features.ClassLabel(names=["kind", "rude"])
        features = tfds.features.FeaturesDict({"text": tfds.features.Text(), "label": label})
        return tfds.core.DatasetInfo(builder=self, features=features, disable_shuffling=True)

    def _split_generators(self, manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        for number, (text, label) in enumerate([("café", "kind"), ("fool", "rude"), ("?", -1)]):
            yield number, {"text": text, "label": label}


@pytest.fixture(autouse=True)
def local(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)


def test_reads_a_split():
    examples = read_examples("tfds:toy_posts:train", ReadOptions())
    assert examples.texts == ["café".encode(), b"fool", b"?"]
    assert str(examples.targets[:, 0].tolist()) == "[0.0, 1.0, nan]"
    sliced = read_examples("tfds:toy_posts:train[:2]", ReadOptions(positive=["kind"]))
    assert sliced.targets[:, 0].tolist() == [1, 0]


@pytest.mark.parametrize("source", ["tfds:toy_posts", "tfds:toy_posts:absent"])
def test_a_wrong_split_is_named(source):
    with pytest.raises(InputError, match="split"):
        read_examples(source, ReadOptions())
