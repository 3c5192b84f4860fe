"""Simulated models of many shapes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Workload:
    name: str
    family: str
    rows: int
    numeric: int = 0
    factors: tuple[int, ...] = ()
    text: bool = False
    interactions: bool = False
    weighted: bool = False
    target: float = 2

    @property
    def numeric_names(self):
        return [f"x{i}" for i in range(self.numeric)]

    @property
    def factor_names(self):
        return [f"f{i}" for i in range(len(self.factors))]

    @property
    def terms(self):
        return self.numeric_names + self.factor_names + ["x0:f0", "f0:f1"] * self.interactions

    @property
    def formula(self):
        return "y ~ " + " + ".join(self.terms)

    @property
    def row_arguments(self):
        return {"weights": "w", "offset": "exposure"} if self.weighted else {}

    @property
    def columns(self):
        crossed = (self.factors[0] - 1) * self.factors[1] if self.interactions else 0
        return 1 + self.numeric + sum(self.factors) - len(self.factors) + crossed

    def simulate(self, seed=0):
        rng, n = np.random.default_rng(seed), self.rows
        effects = np.random.default_rng(1)
        columns, eta = {}, np.full(n, -0.3)
        for place, name in enumerate(self.numeric_names):
            standard = rng.normal(size=n)
            # Every other column is off centre, as ages and incomes are.
            columns[name] = standard + 3 * (place % 2)
            eta += standard * effects.normal(scale=0.2)
        for name, size in zip(self.factor_names, self.factors, strict=True):
            codes = rng.integers(size, size=n)
            factor = pd.Categorical.from_codes(codes, [f"L{code:04}" for code in range(size)])
            columns[name] = pd.Series(factor).astype(str) if self.text else factor
            eta += effects.normal(scale=0.2, size=size)[codes]
        if self.weighted:
            columns["w"] = rng.integers(1, 4, n).astype(float)
            columns["exposure"] = np.log(rng.uniform(0.2, 2, n))
            eta += columns["exposure"]
        if self.family == "binomial":
            columns["y"] = rng.binomial(1, 1 / (1 + np.exp(-eta)))
        elif self.family == "poisson":
            columns["y"] = rng.poisson(np.exp(eta))
        else:
            columns["y"] = rng.gamma(3, np.exp(eta) / 3)
        return pd.DataFrame(columns)


NUMERIC = Workload("logistic, 1M rows, 20 numeric", "binomial", 10**6, 20)
MIXED = Workload("Poisson, 500k rows, 5 factors of 20, 3 numeric", "poisson", 500_000, 3, (20,) * 5)
CELLS = Workload(
    "Poisson, 1M rows, 5 small factors", "poisson", 10**6, 0, (2, 3, 4, 5, 6), target=10
)
WORKLOADS = [
    NUMERIC,
    MIXED,
    CELLS,
    replace(NUMERIC, name="logistic, 50k rows, 20 numeric", rows=50_000),
    replace(NUMERIC, name="logistic, 10M rows, 20 numeric", rows=10**7),
    replace(NUMERIC, name="logistic, 200k rows, 100 numeric", rows=200_000, numeric=100),
    replace(NUMERIC, name="logistic, 2M rows, 2 numeric", rows=2 * 10**6, numeric=2),
    replace(MIXED, name="Poisson, 50k rows, 5 factors of 20, 3 numeric", rows=50_000),
    replace(MIXED, name="Poisson, 5M rows, 5 factors of 20, 3 numeric", rows=5 * 10**6),
    replace(MIXED, name="Poisson, 500k rows, 5 factors of 100, 3 numeric", factors=(100,) * 5),
    replace(MIXED, name="Poisson, 500k rows, 5 text factors of 20, 3 numeric", text=True),
    replace(MIXED, name="Poisson, 500k rows, 5 factors of 20, weights, offset", weighted=True),
    replace(CELLS, name="Poisson, 1M rows, 5 small text factors", text=True),
    Workload(
        "logistic, 500k rows, interactions", "binomial", 500_000, 4, (8, 6, 4), interactions=True
    ),
    Workload("Poisson, 1M rows, 1,000 levels, 5 numeric", "poisson", 10**6, 5, (1000,)),
    Workload("Gamma, 1M rows, 10 numeric, 2 factors of 12", "gamma", 10**6, 10, (12, 12)),
]
