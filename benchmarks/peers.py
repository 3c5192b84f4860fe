"""Each library's way from a frame to estimates and standard errors.

Every function returns another, to be called after the clock stops, for the first fitted means.
"""

import glum
import numpy as np
import pyfixest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse
from sklearn import linear_model, preprocessing

import glmlab as gl

CHECKED_ROWS = 1_000
_DENSE_COST = 1e10
_DENSE_CELLS = 6e7


def is_too_large_to_write_out(work):
    return work.rows * work.columns**2 > _DENSE_COST or work.rows * work.columns > _DENSE_CELLS


def link_of(work):
    return "logit" if work.family == "binomial" else "log"


def with_glmlab(work, data):
    fit = gl.glm(work.formula, data, work.family, link=link_of(work), **work.row_arguments)
    str(fit.summary())
    return lambda: fit.predict(data.head(CHECKED_ROWS), "response")


def with_statsmodels(work, data):
    if is_too_large_to_write_out(work):
        return None
    family = {
        "binomial": sm.families.Binomial(),
        "poisson": sm.families.Poisson(),
        "gamma": sm.families.Gamma(sm.families.links.Log()),
    }[work.family]
    extra = {"var_weights": data["w"], "offset": data["exposure"]} if work.weighted else {}
    result = smf.glm(work.formula, data, family=family, **extra).fit()
    assert np.isfinite(result.bse).all()
    return lambda: result.fittedvalues[:CHECKED_ROWS]


def with_glum(work, data):
    options = {"family": work.family, "link": link_of(work), "alpha": 0, "drop_first": True}
    if work.interactions:
        x, options["formula"] = data, " + ".join(work.terms)
    else:
        x = data[work.terms].astype(dict.fromkeys(work.factor_names, "category"))
    extra = {"sample_weight": data["w"], "offset": data["exposure"]} if work.weighted else {}
    model = glum.GeneralizedLinearRegressor(**options).fit(x, data["y"], **extra)
    model.std_errors(x, data["y"], robust=False, **extra)
    offset = data["exposure"][:CHECKED_ROWS] if work.weighted else None
    return lambda: model.predict(x.head(CHECKED_ROWS), offset=offset)


def _encoded(work, data):
    numeric = data[work.numeric_names].to_numpy()
    if not work.factors:
        return numeric
    encoder = preprocessing.OneHotEncoder(drop="first")
    parts = [sparse.csr_matrix(numeric), dummies := encoder.fit_transform(data[work.factor_names])]
    if work.interactions:
        a, b = work.factors[0] - 1, work.factors[1] - 1
        first, second = dummies[:, :a].tocsc(), dummies[:, a : a + b].tocsc()
        parts += [
            first.multiply(numeric[:, [0]]),
            *(first.multiply(second[:, j]) for j in range(b)),
        ]
    return sparse.hstack(parts, format="csr")


def _with_scikit_learn(work, data, solver):
    """scikit-learn gives no standard errors, and takes an offset as a rate with weights."""
    x, y, weights, exposure = _encoded(work, data), data["y"], None, np.ones(CHECKED_ROWS)
    if work.weighted:
        exposure = np.exp(data["exposure"].to_numpy())
        y, weights = y / exposure, data["w"] * exposure
    options = {"solver": solver, "tol": 1e-6, "max_iter": 1000}
    if work.family == "binomial":
        model = linear_model.LogisticRegression(C=np.inf, **options).fit(x, y)
        return lambda: model.predict_proba(x[:CHECKED_ROWS])[:, 1]
    kind = (
        linear_model.PoissonRegressor if work.family == "poisson" else linear_model.GammaRegressor
    )
    model = kind(alpha=0, **options).fit(x, y, weights)
    return lambda: model.predict(x[:CHECKED_ROWS]) * exposure[:CHECKED_ROWS]


def with_pyfixest(work, data):
    """Factors are absorbed as fixed effects, so they get no standard errors."""
    if work.family == "gamma" or work.interactions or not work.numeric or work.rows > 5e6:
        return None
    formula = "y ~ " + " + ".join(work.numeric_names)
    formula += " | " + " + ".join(work.factor_names) if work.factors else ""
    if work.family == "binomial":
        model = pyfixest.feglm(formula, data, family="logit", vcov="iid")
    else:
        model = pyfixest.fepois(formula, data, vcov="iid", **work.row_arguments)
    return lambda: model.predict(type="response")[:CHECKED_ROWS]


PEERS = {
    "statsmodels": with_statsmodels,
    "glum": with_glum,
    "sklearn Newton": lambda work, data: _with_scikit_learn(work, data, "newton-cholesky"),
    "sklearn L-BFGS": lambda work, data: _with_scikit_learn(work, data, "lbfgs"),
    "pyfixest": with_pyfixest,
}
