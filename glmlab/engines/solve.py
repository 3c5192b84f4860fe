"""Maximum likelihood: R's own steps first, and a more careful search where those go astray."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glmlab.engines.blocked import Attempt, iterate, open_fit
from glmlab.engines.estimate import Control, Estimate
from glmlab.engines.least_squares import least_squares
from glmlab.engines.rows import Rows, RowSource
from glmlab.engines.statsmodels_glm import fit_with_statsmodels
from glmlab.errors import ConvergenceError
from glmlab.families.family import Family

ENGINES = ("auto", "statsmodels", "blocked")

# Where statsmodels starts to keep a user waiting; docs/performance.md has the measurements.
_BLOCKED_FROM_ROWS = 20_000
_BLOCKED_FROM_CELLS = 200_000
# Halved steps are short, so the careful search gets more of them.
_CAREFUL_STEPS_PER_STEP = 8


def solve(
    rows: RowSource,
    family: Family,
    control: Control,
    start: np.ndarray | None = None,
    engine: str = "blocked",
) -> Estimate:
    """The estimates, converged or not. Every weight must be above zero."""
    if engine == "statsmodels":
        rows.x.check_dense_size()
    if opening := open_fit(rows, family, start):
        wanted = engine == "statsmodels" or (engine == "auto" and _is_small(rows))
        if wanted and (estimate := fit_with_statsmodels(opening, family, control)):
            return estimate
        first = iterate(opening, family, control, descend=False)
        if first and _is_sound(first, control):
            return first.estimate
    patient = replace(control, max_iter=control.max_iter * _CAREFUL_STEPS_PER_STEP)
    for safe in _safe_starts(rows, family, start):
        opening = open_fit(rows, family, safe)
        if opening and (careful := iterate(opening, family, patient, descend=True)):
            return careful.estimate
    raise ConvergenceError(
        f"No coefficients were found that keep every fitted mean of the {family.name} family "
        f"valid under the {family.link} link. Use the family's default link, rescale very large "
        "values, or give start= with one value for each coefficient."
    )


def _is_small(rows: RowSource) -> bool:
    if not isinstance(rows, Rows):
        return False
    count = rows.sum(1.0)
    return count < _BLOCKED_FROM_ROWS and count * rows.x.n_columns < _BLOCKED_FROM_CELLS


def _is_sound(attempt: Attempt, control: Control) -> bool:
    """R can call a fit converged after it has leapt to a far worse place than it had reached."""
    deviance = attempt.estimate.deviance
    if not attempt.estimate.converged:
        return attempt.steady
    return control.has_converged((deviance - attempt.lowest) / 100, deviance)


def mean_response(rows: RowSource) -> float:
    total, weight = rows.total(lambda block: (block.sum(block.y, True), block.sum(1.0, True)))
    return total / weight


def _safe_starts(rows: RowSource, family: Family, start: np.ndarray | None) -> Iterator[np.ndarray]:
    """Coefficients that put every row near the mean response, which any link can reach."""
    mean = np.array([mean_response(rows)])
    if not family.mean_range[0] < mean[0] < family.mean_range[1]:
        mean = family.starting_mean(mean, 1.0)
    with np.errstate(all="ignore"):
        level = float(family.linear(mean)[0])

    yield least_squares(rows, lambda block, offset: (block.mass, level - offset))
    constant = least_squares(rows, lambda block, offset: (block.mass, 1.0))
    # An offset that the columns cannot cancel must be kept on the valid side.
    for sign in (1, -1):

        def furthest(block: Rows, sign: int = sign) -> float:
            return 0.0 if block.offset is None else float((sign * block.offset).max())

        yield constant * (level - sign * rows.total(furthest, max))
    if start is not None:
        yield start
