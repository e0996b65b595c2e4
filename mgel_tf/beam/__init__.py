"""Scoring on Apache Beam. It needs the extra: pip install '.[beam]'"""

from mgel_tf.beam.handler import MgelModelHandler

__all__ = ["MgelModelHandler"]
