"""Whether the data pin down a linear combination of the coefficients."""

import numpy as np

from glmlab.engines.least_squares import regress
from glmlab.model.fit import Fit
from glmlab.model.predict import unknowable_directions

# In the last step, a separated row's linear predictor still moves by about 0.05 or more.
_STILL_MOVING = 1e-3
_CANCELLED = 1e-7


def rests_on_aliasing(fit: Fit, multipliers: np.ndarray) -> np.ndarray:
    """For each row, whether its value depends on which of the aliased columns were left out."""
    estimate = fit.estimate
    typical = np.linalg.norm(estimate.upper, axis=0) / np.sqrt(fit.totals.weight)
    sizes = np.abs(multipliers[:, estimate.kept] / typical).max(axis=1, initial=0)
    return np.linalg.norm(multipliers @ unknowable_directions(fit), axis=1) > sizes


def rests_on_separation(fit: Fit, multipliers: np.ndarray) -> np.ndarray:
    """For each row, whether it has no finite estimate. Infinite coefficients may cancel."""
    if not fit.separation:
        return np.zeros(len(multipliers), bool)
    estimate, columns = fit.estimate, list(fit.separation.signs)
    used = multipliers[:, columns]
    if fit.separation.complete or estimate.previous is None or not used.any():
        return used.any(axis=1)
    last_step = estimate.coefficients - estimate.previous
    settled = regress(
        fit.source, lambda block, _: (1.0 * (np.abs(block.x.dot(last_step)) < _STILL_MOVING), 0.0)
    )
    was_aliased = np.delete(estimate.aliased, settled.kept)
    loose = settled.null_space[:, ~was_aliased]
    if not loose.size:
        return used.any(axis=1)
    loose = (loose / np.abs(loose).max(axis=0))[columns]
    return np.abs(used @ loose).max(axis=1) > _CANCELLED * np.abs(used).max(axis=1)
