"""Whether the data pin down a linear combination of the coefficients."""

import numpy as np

from glmlab.model.fit import Fit
from glmlab.model.predict import unknowable_directions

_CANCELLED = 1e-6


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
    directions = fit.separation.directions
    moved = np.abs(multipliers @ directions) > _CANCELLED * np.abs(multipliers) @ np.abs(directions)
    return np.count_nonzero(moved, axis=1) > 0
