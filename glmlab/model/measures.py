"""The sums over rows that describe a fit."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glmlab.engines.blocked import deviance_at
from glmlab.engines.firth import solve_firth
from glmlab.engines.rows import Rows, RowSource
from glmlab.engines.solve import solve
from glmlab.model.residuals import residuals_of, working_weights

if TYPE_CHECKING:
    from glmlab.model.fit import Fit


class Totals(NamedTuple):
    nobs: int
    weight: float
    mean: float
    """The weighted mean of the response."""
    binary: bool
    """Whether every response is 0 or 1."""


def totals(rows: RowSource) -> Totals:
    def work(block: Rows) -> tuple[float, ...]:
        others = int(np.count_nonzero((block.y != 0) & (block.y != 1)))
        return block.sum(1.0), block.sum(1.0, True), block.sum(block.y, True), others

    count, weight, response, others = rows.total(work)
    return Totals(int(count), weight, response / weight, not others)


def null_deviance(fit: "Fit") -> float:
    family, has_intercept = fit.family, fit.design.formula.intercept
    is_firth = fit.options.method == "firth"
    if has_intercept and fit.sample.frame.offset is None and not is_firth:
        mean = np.array([fit.totals.mean])
        if not family.mean_range[0] < mean[0] < family.mean_range[1]:
            return 0.0
        return fit.source.total(lambda b: b.sum(family.unit_deviance(b.y, mean), weighted=True))
    rows = fit.source.map(partial(Rows.select, columns=np.arange(int(has_intercept))))
    if has_intercept:
        return (solve_firth if is_firth else solve)(
            rows, family, fit.options.control.patient
        ).deviance
    deviance = deviance_at(rows, family, np.empty(0))
    return deviance if np.isfinite(deviance) else np.nan


def log_likelihood(fit: "Fit", coefficients: np.ndarray, deviance: float) -> float:
    """The log-likelihood of the fit's rows at coefficients whose deviance is known."""
    family, found = fit.family, fit.totals
    if family.is_quasi:
        return np.nan
    if family.is_binomial and found.binary and fit.sample.frame.weights is None:
        return -deviance / 2
    if (scale := family.likelihood_scale(deviance, found.nobs, found.weight)) <= 0:
        return np.inf

    def work(block: Rows) -> float:
        mu = family.mean(block.eta(coefficients))
        return block.sum(family.log_likelihoods(block.y, mu, block.prior, block.trials, scale))

    return fit.source.total(work)


def pearson(fit: "Fit") -> float:
    family, estimate = fit.family, fit.estimate

    def work(block: Rows) -> float:
        residuals = residuals_of(block, family, estimate.coefficients, "working")
        return block.sum(working_weights(block, family, estimate) * residuals**2)

    return fit.source.total(work)
