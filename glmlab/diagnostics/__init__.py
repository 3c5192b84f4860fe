"""Checks of a fitted model, as numbers."""

from glmlab.diagnostics.check import check
from glmlab.diagnostics.collinearity import vif
from glmlab.diagnostics.dispersion import dispersion_test
from glmlab.diagnostics.goodness import goodness_of_fit, hosmer_lemeshow
from glmlab.diagnostics.influence import influence
from glmlab.diagnostics.quantiles import quantile_residuals
from glmlab.diagnostics.zeros import zero_test

__all__ = [
    "check",
    "dispersion_test",
    "goodness_of_fit",
    "hosmer_lemeshow",
    "influence",
    "quantile_residuals",
    "vif",
    "zero_test",
]
