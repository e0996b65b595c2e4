import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mgel_tf.models.task_ensemble.stacking import stacked_head


def three_heads(seed, rows):
    draw = np.random.RandomState(seed)
    vectors = [draw.randn(rows, 4) for _ in range(3)]
    heads = [(draw.randn(4, labels), draw.randn(labels)) for labels in (1, 2, 1)]
    logits = np.hstack([v @ k + b for v, (k, b) in zip(vectors, heads, strict=True)])
    return np.hstack(vectors), heads, logits


@pytest.mark.parametrize("seed", range(3))
def test_the_head_follows_whichever_task_tells_most(seed):
    joined, heads, logits = three_heads(seed, 300)
    truth = logits[:, 2] < np.median(logits[:, 2])
    targets = np.where(np.arange(300) < 20, np.nan, truth)[:, None]
    kernel, bias = stacked_head(heads, logits, targets)
    assert roc_auc_score(truth, joined @ kernel) > 0.99
    assert ((joined @ kernel + bias > 0)[:, 0] == truth).mean() > 0.95


def test_with_few_rows_it_is_the_main_tasks_head():
    joined, heads, logits = three_heads(0, 12)
    kernel, bias = stacked_head(heads, logits, np.arange(12.0)[:, None] % 2)
    np.testing.assert_allclose(joined @ kernel + bias, logits[:, :1], atol=1e-5)
