"""Firth's bias-reduced estimates for binomial models, which stay finite under separation."""

from functools import partial
from typing import NamedTuple

import numpy as np

from glmlab.engines.aliasing import solve_upper, triangle_of
from glmlab.engines.blocked import open_fit, scoring
from glmlab.engines.estimate import Control, Estimate
from glmlab.engines.least_squares import sweep
from glmlab.engines.rows import Rows, RowSource
from glmlab.errors import ConvergenceError
from glmlab.families.family import Family

# The steps shrink by a ratio, not by squaring, so more are needed than for maximum likelihood.
_STEPS_PER_STEP = 40
_MOST_HALVINGS = 30


class _Point(NamedTuple):
    coefficients: np.ndarray
    deviance: float
    upper: np.ndarray
    step: np.ndarray
    step_size: float
    """In standard errors."""


def penalised_deviance(deviance: float, upper: np.ndarray) -> float:
    """What the estimates minimise under the logit link: the deviance less log det(X'WX)."""
    return deviance - 2 * float(np.log(np.abs(upper.diagonal())).sum())


def solve_firth(
    rows: RowSource,
    family: Family,
    control: Control,
    start: np.ndarray | None = None,
    held: int | None = None,
) -> Estimate:
    """`held` is a column whose coefficient stays as in `start`, though it counts in the penalty."""
    failure = ConvergenceError("Firth's method found no valid start. Leave out start=.")
    if (opening := open_fit(rows, family, start)) is None:
        raise failure
    rank = opening.rank
    free = np.flatnonzero(rank.kept != held)
    first = opening.start
    if first is None:
        first = solve_upper(rank.triangle[:, :-1], rank.triangle[:, -1])
    if (point := _visit(opening.rows, family, first, free)) is None:
        raise failure
    steps = 1
    while point.step_size > control.tol and steps < control.max_iter * _STEPS_PER_STEP:
        for halvings in range(_MOST_HALVINGS):
            found = _visit(
                opening.rows, family, point.coefficients + point.step / 2**halvings, free
            )
            if found and _is_acceptable(family, found, point, halvings):
                break
        else:
            break
        point, steps = found, steps + 1
    converged = point.step_size <= control.tol * 100
    at = point.coefficients
    return Estimate.of(rank, at, at, point.upper, point.deviance, steps, converged)


def _is_acceptable(family: Family, found: _Point, last: _Point, halvings: int) -> bool:
    if family.link != "logit":  # no function is minimised, so only the steps can be compared
        return found.step_size < last.step_size * (1 if halvings < 2 else 3)
    before, after = (penalised_deviance(p.deviance, p.upper) for p in (last, found))
    return after <= before + 1e-11 * (1 + abs(before))


def _visit(
    rows: RowSource, family: Family, coefficients: np.ndarray, free: np.ndarray
) -> _Point | None:
    deviance, triangle = sweep(rows, coefficients, partial(scoring, family))
    if triangle is None:
        return None
    upper = triangle[:, :-1]
    root = solve_upper(upper, np.eye(len(upper)))

    def adjusted(block: Rows, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        weights, residuals, _ = scoring(family, block, eta)
        spread = block.x.squared_norms(root)
        bend = family.bounded_link.function.inverse_deriv2(eta) / family.slope(eta)
        # The adjustment acts as extra trials; counting them keeps the step from overshooting.
        damping = 1 + spread * weights / block.mass
        return weights * damping, (residuals + spread * bend / 2) / damping, 0.0

    if (system := sweep(rows, coefficients, adjusted).triangle) is None:
        return None
    reduced = triangle_of(system[:, np.append(free, len(upper))])[: len(free)]
    step = np.zeros(len(upper))
    step[free] = solve_upper(reduced[:, :-1], reduced[:, -1])
    return _Point(coefficients, deviance, upper, step, float(np.linalg.norm(reduced[:, -1])))
