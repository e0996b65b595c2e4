"""Algorithm 1 in scikit-learn alone: the peer for our NBLR's quality and speed."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union


class PeerNblr:
    def __init__(self, texts: Sequence[str], targets: np.ndarray, min_texts: int = 1) -> None:
        shared = {"sublinear_tf": True, "min_df": min_texts, "dtype": np.float32}
        self.vectorizers = make_union(
            TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", **shared),
            TfidfVectorizer(ngram_range=(1, 4), analyzer="char", **shared),
        )
        features = self.vectorizers.fit_transform(texts)
        positive, negative = (
            (np.asarray(features[rows].sum(axis=0))[0] + 0.25) / rows.sum()
            for rows in (targets == 1, targets == 0)
        )
        ratio = np.log(positive / negative)
        regression = LogisticRegression(C=4).fit(features.multiply(ratio).tocsr(), targets)
        self.weights, self.bias = regression.coef_[0] * ratio, regression.intercept_[0]

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        return 1 / (1 + np.exp(-(self.vectorizers.transform(texts) @ self.weights + self.bias)))
