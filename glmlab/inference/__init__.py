"""Tests, intervals and effects. Numbers only."""

from glmlab.inference.dose import effective_dose
from glmlab.inference.sandwich import robust
from glmlab.inference.single_terms import add1, drop1
from glmlab.inference.stepwise import step
from glmlab.inference.wald import contrast

__all__ = ["add1", "contrast", "drop1", "effective_dose", "robust", "step"]
