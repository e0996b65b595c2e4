"""Any config as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

import mgel_tf
from mgel_tf.data.labels import DEFAULT_LABEL
from mgel_tf.errors import InputError, listed
from mgel_tf.evaluation import flagging
from mgel_tf.models.registry import load_config

__all__ = ["MgelClassifier"]


class MgelClassifier(ClassifierMixin, BaseEstimator):
    """Takes raw texts, with classes of any type, or a dense or sparse 0/1 matrix [texts, labels].

    Args:
        config: a config's name, or a TOML file.
        overrides: config values by dotted key. In `set_params`, and so in a search grid,
            `nblr__c` is short for the override "nblr.c".

    Attributes:
        model_: the trained model, to save. With two named classes it scores `classes_[1]`, and its
            label has that name. More classes share a softmax.
    """

    def __init__(self, config: str = "nblr", overrides: Mapping[str, Any] | None = None) -> None:
        self.config = config
        self.overrides = overrides

    def set_params(self, **params: Any) -> Self:
        super().set_params(**{key: params.pop(key) for key in self.get_params() if key in params})
        if params:
            dotted = {key.replace("__", "."): value for key, value in params.items()}
            self.overrides = {**(self.overrides or {}), **dotted}
        return self

    def fit(self, X: Iterable[str], y: Any, sample_weight: Iterable[float] | None = None) -> Self:
        y = y.toarray() if sparse.issparse(y) else np.asarray(y)
        if (kind := type_of_target(y)) not in ("binary", "multiclass", "multilabel-indicator"):
            raise InputError(f"y must hold classes or a 0/1 matrix, but it is {kind}")
        self._multilabel = kind == "multilabel-indicator"
        self.classes_ = np.arange(y.shape[1]) if self._multilabel else np.unique(y)
        softmax = kind == "multiclass" or load_config(self.config, self.overrides).classes
        self.model_ = mgel_tf.train(
            self.config,
            X,
            self._labels(y, softmax),
            overrides=self.overrides,
            classes=softmax,
            weights=sample_weight,
        )
        return self

    def _labels(self, y: np.ndarray, softmax: bool) -> dict[str, np.ndarray]:
        if self._multilabel:
            return {f"label_{number}": column for number, column in enumerate(y.T)}
        if len(self.classes_) < 2:
            raise InputError(f"y must have two classes or more, but it has {listed(self.classes_)}")
        if softmax:
            return {str(name): y.ravel() == name for name in self.classes_}
        # Named, so that a model of "abusive" and "clean" never passes for one of toxicity.
        name = DEFAULT_LABEL if set(self.classes_) == {0, 1} else str(self.classes_[1])
        return {name: y.ravel() == self.classes_[1]}

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self, "model_")
        scores = self.model_.predict(X).astype(np.float64)
        if self._multilabel:
            return scores
        if not self.model_.artifact.config.classes:
            return np.hstack([1 - scores, scores])
        scores = scores[:, [self.model_.labels.index(str(name)) for name in self.classes_]]
        return scores / scores.sum(axis=1, keepdims=True)  # log_loss wants float64's precision

    def predict(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self, "model_")
        if self.model_.artifact.config.classes and not self._multilabel:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        flags = flagging.reached(self.model_.predict(X), self.model_.thresholds).astype(int)
        return flags if self._multilabel else self.classes_[flags[:, 0]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_class, tags.classifier_tags.multi_label = True, True
        return tags
