"""Keras preprocessing layers that take raw strings."""

from mgel_tf.featurizers.characters import Characters
from mgel_tf.featurizers.classifier_layer import ClassifierLayer
from mgel_tf.featurizers.multi_hot_bytes import MultiHotBytes
from mgel_tf.featurizers.ngrams import NGrams
from mgel_tf.featurizers.normalization.normalise import Normalise
from mgel_tf.featurizers.subwords import Subwords
from mgel_tf.featurizers.tweets import CleanTweets
from mgel_tf.featurizers.words import Words

__all__ = [
    "Characters",
    "ClassifierLayer",
    "CleanTweets",
    "MultiHotBytes",
    "NGrams",
    "Normalise",
    "Subwords",
    "Words",
]
