"""Finds separation exactly, by linear programs.

Data are separated when some direction of the coefficients moves no row away from its outcome
and some rows towards theirs, so that the likelihood rises along it for ever.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import optimize, sparse

from glmlab.engines.aliasing import solve_upper, triangle_of
from glmlab.engines.estimate import Estimate
from glmlab.engines.least_squares import regress
from glmlab.engines.rows import Rows, RowSource
from glmlab.families.family import Family

# Margins are in units of the linear predictor's spread.
_VIOLATED = 1e-9
_POSITIVE = 1e-8
_MOST_DENSE_DIRECTIONS = 100
_TOLERANCES = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


@dataclass(frozen=True, eq=False)
class Separation:
    signs: dict[int, int]
    """For each column with no finite estimate: 1 for +inf, -1 for -inf, 0 if either would do."""
    rows: int
    """How many rows are predicted perfectly."""
    complete: bool
    directions: np.ndarray
    """A combination of the coefficients has a finite estimate if it is orthogonal to these."""


def _sides(family: Family, y: np.ndarray) -> np.ndarray:
    """Which way each row's linear predictor can go for ever and fit better: 1, -1 or neither."""
    link, (low, high) = family.bounded_link, family.mean_range
    up = (y == high) & (link.most_mean < np.inf)
    return up.astype(float) - ((y == low) & (link.least_mean > -np.inf))


def find_separation(rows: RowSource, family: Family, estimate: Estimate) -> Separation | None:
    if not (family.is_binomial or family.is_count) or family.bounded_link.least_mean == -np.inf:
        return None
    if not estimate.rank or not _is_suspect(rows, family, estimate):
        return None
    rows = rows.map(partial(Rows.select, columns=estimate.kept))
    kept, triangle, _ = regress(rows, lambda block, _: (1.0, 0.0))
    upper = triangle[:, :-1] / np.sqrt(rows.n_rows)
    if len(kept) < estimate.rank:  # the columns differ only through extreme weights
        return None
    direction = _widest_direction(_Cone(rows, family, _balanced(np.eye(estimate.rank), upper)))
    if not direction.any():
        return None
    # Whatever the other rows do not pin down has no finite estimate.
    loose = regress(rows, lambda b, _: (1.0 - _is_separated(family, b, direction), 0.0)).null_space
    sizes = np.abs(loose) * np.linalg.norm(upper, axis=0)[:, None]
    loose[sizes < _POSITIVE * sizes.max(axis=0, initial=0)] = 0
    if not loose.size:
        return None
    cone = _Cone(rows, family, _balanced(loose, upper))
    signs = {int(estimate.kept[j]): cone.sign_of(int(j)) for j in np.flatnonzero(loose.any(axis=1))}
    count, total = rows.total(lambda b: (b.sum(_is_separated(family, b, direction)), b.sum(1.0)))
    directions = np.zeros((len(estimate.coefficients), loose.shape[1]))
    directions[estimate.kept] = cone.basis
    return Separation(signs, int(count), count == total, directions)


def _is_suspect(rows: RowSource, family: Family, estimate: Estimate) -> bool:
    """If the last step covered less than each row's working residual, the residuals that it left
    keep their signs and are orthogonal to X, which proves that there is no separation."""
    previous = estimate.previous
    if previous is None or estimate.halved or not estimate.converged:
        return True
    step = estimate.coefficients - previous

    def covers_a_residual(block: Rows) -> bool:
        moved = block.x.dot(step)
        if np.abs(moved).max() < 0.01:  # no link has a residual this small at an outcome of 0 or 1
            return False
        eta = block.eta(previous)
        residuals = family.working(block.y, eta, family.mean(eta), 1.0)[1]
        return bool((_sides(family, block.y) * moved > np.abs(residuals) / 2).any())

    return rows.total(covers_a_residual, max)


def _is_separated(family: Family, block: Rows, direction: np.ndarray) -> np.ndarray:
    return _sides(family, block.y) * block.x.dot(direction) > _POSITIVE


def _balanced(basis: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Directions that move the rows equally far; uncorrelated too, unless that loses sparsity."""
    moved = upper @ basis
    if basis.shape[1] > _MOST_DENSE_DIRECTIONS:
        return basis / np.linalg.norm(moved, axis=0)
    return solve_upper(triangle_of(moved), basis.T, transposed=True).T


def _widest_direction(cone: "_Cone") -> np.ndarray:
    """A direction that separates every row that any direction does."""
    family, direction, left = cone.family, np.zeros(len(cone.basis)), np.inf
    while True:

        def pull(block: Rows, found: np.ndarray = direction) -> tuple[np.ndarray, float]:
            sides = _sides(family, block.y) * ~_is_separated(family, block, found)
            return block.x.transpose_dot(sides), np.abs(sides).sum()

        objective, count = cone.rows.total(pull)
        if count in (0, left) or (further := cone.furthest(objective)) is None:
            return direction
        direction, left = direction + further, count


class _Cone:
    """The directions that move no row away from its outcome.

    A row joins the linear program only once a solution has violated it, so the program stays
    small however many rows there are.
    """

    def __init__(self, rows: RowSource, family: Family, basis: np.ndarray) -> None:
        self.rows, self.family, self.basis = rows, family, basis
        self.constraints = sparse.csr_array((1, basis.shape[1]))
        self.known: set[float] = set()
        self.found: list[np.ndarray] = []
        self.fingerprint = basis @ np.random.default_rng(0).normal(size=basis.shape[1])

    def furthest(self, objective: np.ndarray) -> np.ndarray | None:
        """The direction that raises `objective @ direction` most, or None if none raises it."""
        costs = -(objective @ self.basis)
        if (size := np.abs(costs).max()) <= _VIOLATED * np.abs(objective) @ np.abs(self.basis).max(
            1
        ):
            return None
        while True:
            zeros = np.zeros(self.constraints.shape[0])
            result = optimize.linprog(
                costs / size, self.constraints, zeros, bounds=(-1, 1), options=_TOLERANCES
            )
            if not result.success or -result.fun < _POSITIVE:
                return None
            direction = self.basis @ result.x
            if not self._add_violated(direction):
                self.found.append(direction)
                return direction

    def sign_of(self, column: int) -> int:
        unit = np.eye(1, len(self.basis), column)[0]
        least = 10 * _POSITIVE * np.abs(self.basis[column]).max()
        rises, falls = (
            any(sign * direction[column] > least for direction in self.found)
            or self.furthest(sign * unit) is not None
            for sign in (1, -1)
        )
        return rises - falls

    def _add_violated(self, direction: np.ndarray) -> bool:
        family, basis, fingerprint = self.family, self.basis, self.fingerprint
        most = 100 + 4 * basis.shape[1]

        def worst(amounts: np.ndarray, marks: np.ndarray) -> np.ndarray:
            distinct = np.unique(marks.round(12), return_index=True)[1]
            return distinct[np.argsort(-amounts[distinct])[:most]]

        def violated(block: Rows) -> _Violations:
            moved, sides = block.x.dot(direction), _sides(family, block.y)
            # A row between the outcomes may move neither way.
            sides = np.where(sides == 0, -np.sign(moved), sides)
            rows = np.flatnonzero(sides * moved < -_VIOLATED)
            marks = block.x.take(rows).dot(fingerprint) * sides[rows]
            chosen = worst(np.abs(moved[rows]), marks)
            rows = rows[chosen]
            matrix = -sides[rows, None] * block.x.take(rows).dot(basis)
            return np.abs(moved[rows]), marks[chosen], sparse.csr_array(matrix)

        def merge(a: _Violations, b: _Violations) -> _Violations:
            amounts, marks = np.append(a[0], b[0]), np.append(a[1], b[1])
            chosen = worst(amounts, marks)
            return amounts[chosen], marks[chosen], sparse.vstack([a[2], b[2]], "csr")[chosen]

        _, marks, matrix = self.rows.total(violated, merge)
        new = [row for row, mark in enumerate(marks.round(12)) if mark not in self.known]
        self.known.update(marks.round(12))
        self.constraints = sparse.vstack([self.constraints, matrix[new]], "csr")
        return bool(new)


_Violations = tuple[np.ndarray, np.ndarray, sparse.csr_array]
"""How far each row is violated, a number that tells equal rows apart, and its constraint."""
