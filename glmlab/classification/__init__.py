"""How well a model predicts, as numbers."""

from glmlab.classification.confusion import classify
from glmlab.classification.cross_validation import cross_validate
from glmlab.classification.curves import calibration, roc

__all__ = ["calibration", "classify", "cross_validate", "roc"]
