"""Scoring on Apache Beam. It needs the extra: pip install 'mgel-tf[beam]'"""

from mgel_tf.beam.handler import MgelModelHandler

__all__ = ["MgelModelHandler"]
