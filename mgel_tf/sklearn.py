"""Any config as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

import mgel_tf
from mgel_tf.data.labels import DEFAULT_LABEL
from mgel_tf.errors import InputError, listed
from mgel_tf.evaluation import flagging

__all__ = ["MgelClassifier"]


class MgelClassifier(ClassifierMixin, BaseEstimator):
    """Takes raw texts, with two classes of any type or a 0/1 matrix [texts, labels].

    Args:
        config: a config's name, or a TOML file.
        overrides: config values by dotted key. In `set_params`, and so in a search grid,
            `nblr__c` is short for the override "nblr.c".

    Attributes:
        model_: the trained model, to save. With named classes it scores `classes_[1]`, and its
            label has that name.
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

    def fit(self, X: Iterable[str], y: Any) -> Self:
        y = np.asarray(y)
        self._multilabel = type_of_target(y) == "multilabel-indicator"
        self.classes_ = np.arange(y.shape[1]) if self._multilabel else np.unique(y)
        if self._multilabel:
            labels = {f"label_{number}": column for number, column in enumerate(y.T)}
        elif len(self.classes_) == 2:
            # Named, so that a model of "abusive" and "clean" never passes for one of toxicity.
            name = DEFAULT_LABEL if set(self.classes_) == {0, 1} else str(self.classes_[1])
            labels = {name: y.ravel() == self.classes_[1]}
        else:
            raise InputError(f"y must have two classes, but it has {listed(self.classes_)}")
        self.model_ = mgel_tf.train(self.config, X, labels, overrides=self.overrides)
        return self

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self, "model_")
        scores = self.model_.predict(X).astype(np.float64)
        return scores if self._multilabel else np.hstack([1 - scores, scores])

    def predict(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self, "model_")
        flags = flagging.reached(self.model_.predict(X), self.model_.thresholds).astype(int)
        return flags if self._multilabel else self.classes_[flags[:, 0]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_class, tags.classifier_tags.multi_label = False, True
        return tags
