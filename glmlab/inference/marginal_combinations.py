"""Sums of coefficients, each with its error and with whether the data can tell it at all."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from glmlab.display import progress
from glmlab.model.fit import Fit
from glmlab.model.predict import unknowable_directions

_NOISE = 1e-6


class Combinations(NamedTuple):
    estimate: np.ndarray
    """NaN if it is unknowable. Under separation it is infinite, or NaN if the sign is in doubt."""
    std_error: np.ndarray
    unknowable: np.ndarray
    separated: np.ndarray


def is_unknowable(fit: Fit, rows: np.ndarray) -> np.ndarray:
    """Which rows' sums depend on the choice of aliased columns to drop."""
    return np.linalg.norm(rows @ unknowable_directions(fit), axis=1) > 1


def combine(fit: Fit, rows: np.ndarray) -> Combinations:
    """`rows @ coefficients`."""
    estimate = rows @ fit.estimate.coefficients
    error = np.linalg.norm(rows @ fit.covariance_root, axis=1)
    unknowable, separated = is_unknowable(fit, rows), np.zeros(len(rows), bool)
    if found := fit.separation:
        moved = np.abs(rows @ found.directions) > _NOISE * (np.abs(rows) @ np.abs(found.directions))
        separated = moved.any(axis=1) & ~unknowable
        if separated.any():
            estimate[separated] = _limits(fit, found.directions, rows[separated])
    estimate[unknowable] = error[unknowable | separated] = np.nan
    return Combinations(estimate, error, unknowable, separated)


def _limits(fit: Fit, directions: np.ndarray, rows: np.ndarray) -> list[float]:
    """Where each sum goes as the fit improves for ever, or NaN if it can go either way.

    By Farkas's lemma it must rise just if it is a positive mix of the perfectly fitted rows, each
    turned towards its outcome.
    """
    data = fit.rows
    perfect = np.flatnonzero((data.x.squared_norms(directions) > _NOISE**2) & (data.prior > 0))
    pulls = data.x.take(perfect).dot(directions).T * np.where(data.y[perfect] > 0, 1, -1)
    pulls = np.unique(pulls, axis=1)

    def limit(move: np.ndarray) -> float:
        for side in (1, -1):
            if optimize.nnls(pulls, side * move)[1] < _NOISE * np.linalg.norm(move):
                return side * np.inf
        return np.nan

    return [limit(move) for move in progress(rows @ directions, description="Finding limits")]
