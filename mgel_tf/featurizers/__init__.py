"""Keras preprocessing layers that take raw strings."""

from mgel_tf.featurizers.ngrams import NGrams

__all__ = ["NGrams"]
