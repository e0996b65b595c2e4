"""Keras models from token ids to logits. They use `keras.ops` only, so any backend runs them."""

from mgel_tf.networks.bilstm import BiLSTM
from mgel_tf.networks.cnn import CNN
from mgel_tf.networks.enhanced_bert import EnhancedBert

__all__ = ["CNN", "BiLSTM", "EnhancedBert"]
