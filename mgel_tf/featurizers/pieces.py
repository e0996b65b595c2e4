"""A SentencePiece model as a TensorFlow resource."""

import hashlib

import tensorflow as tf
import tensorflow_text as tf_text


def tokenizer_of(model: bytes, out_type: tf.DType = tf.int32) -> tf_text.SentencepieceTokenizer:
    """It is named for its model, since `tf.saved_model.load` takes two of one name for one."""
    name = f"pieces_{hashlib.sha256(model).hexdigest()[:16]}"
    return tf_text.SentencepieceTokenizer(model, out_type, name=name)
