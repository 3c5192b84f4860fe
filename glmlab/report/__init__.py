"""Presents what was computed: tidy frames, comparisons, equations and sentences."""

from glmlab.inference.marginal_effects import marginal_effects
from glmlab.inference.marginal_means import marginal_means
from glmlab.report.comparison import compare
from glmlab.report.equations import equation
from glmlab.report.interpretation import interpret

__all__ = ["compare", "equation", "interpret", "marginal_effects", "marginal_means"]
