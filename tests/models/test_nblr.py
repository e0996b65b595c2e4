import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

import mgel_tf
from mgel_tf.data.sources import read_examples
from mgel_tf.models.nblr.learning import naive_bayes_ratio
from tests import toy
from tools.benchmark.peer_nblr import PeerNblr


def aucs(train_texts, train_targets, texts, targets):
    ours = mgel_tf.train("nblr", train_texts, train_targets).predict(texts)[:, 0]
    peer = PeerNblr(train_texts, train_targets).predict(texts)
    return roc_auc_score(targets, ours), roc_auc_score(targets, peer)


def test_the_ratio_compares_class_means_and_skips_unknown_rows():
    features = sparse.csr_array(np.float32([[3, 0], [1, 1], [0, 3], [9, 9]]))
    ratio = naive_bayes_ratio(features, np.float32([1, 0, 0, np.nan]), smoothing=1)
    np.testing.assert_allclose(ratio, np.log([4 / (2 / 2), 1 / (5 / 2)]), rtol=1e-6)


def test_is_as_good_as_scikit_learn_under_noisy_labels():
    texts, labels = toy.corpus(600)
    targets = np.array(labels["insult"])
    noisy = targets ^ (np.random.RandomState(0).rand(600) < 0.25)
    ours, peer = aucs(texts[:200], noisy[:200], texts[200:], targets[200:])
    assert 0.7 < peer < 1
    assert ours > peer - 0.01


@pytest.mark.parametrize(("corpus", "least"), [("waseem_twitter", 0.88), ("cold_zh", 0.88)])
def test_is_as_good_as_scikit_learn_on_real_text(corpora, corpus, least):
    rows = []
    for split in ("train", "validation"):
        examples = read_examples(f"{corpus}:{split}", corpora)
        sample = examples.take(np.random.RandomState(0).permutation(len(examples))[:3000])
        rows += [[text.decode() for text in sample.texts], sample.targets[:, 0]]
    ours, peer = aucs(*rows)
    assert ours > max(peer - 0.005, least)


def test_learns_text_without_spaces():
    texts = [f"今天{word}的天气{n}" for n in range(20) for word in ("笨蛋", "朋友")]
    scores = mgel_tf.train("nblr", texts, [1, 0] * 20).predict(["你是笨蛋吗", "你是朋友吗"])
    assert scores[0, 0] > 0.5 > scores[1, 0]


def test_unknown_is_not_negative():
    texts = ["you idiot"] * 5 + ["good day"] * 5 + ["you idiot"] * 50
    model = mgel_tf.train("nblr", texts, [1] * 5 + [0] * 5 + [None] * 50)
    assert model.predict(["you idiot"])[0, 0] > 0.8


def test_no_feature_is_a_clear_error():
    with pytest.raises(mgel_tf.InputError, match="min_texts"):
        mgel_tf.train("nblr", ["a", "b"], [0, 1], overrides={"ngrams.min_texts": 5})
