"""Every public function at a small and a large size, beside R where R has it."""

import io
from dataclasses import replace
from functools import partial

import matplotlib.pyplot as plt
from measure import HAS_R, best_time, in_r, peak_bytes, print_header, print_row, ratio
from workloads import Workload

import glmlab as gl

# 20 columns: the intercept, 16 numbers and a factor of 4 levels.
WORK = Workload("functions", "binomial", 0, 16, (4,))


class Models:
    def __init__(self, rows):
        work = replace(WORK, rows=rows)
        self.data = work.simulate().assign(
            count=replace(work, family="poisson").simulate()["y"], school=lambda d: d.index // 10
        )
        self.fit = gl.glm(WORK.formula, self.data, "binomial")
        self.small = self.fit.update(". ~ x0 + f0")
        self.dose = self.fit.update(". ~ x0")
        self.counts = self.fit.update("count ~ .", family="poisson")
        self.risks = gl.robust(self.fit.update(family="poisson"))
        self.table = gl.group(self.data, "y", "f0")
        self.split = self.data.assign(rare=(self.data["y"] == 1) & (self.data.index % 50 == 0))


R_SETUP = {
    "fit": f"fit <- glm({WORK.formula}, binomial, data)",
    "small": "small <- update(fit, . ~ x0 + f0)",
    "dose": "dose <- update(fit, . ~ x0)",
    "counts": "counts <- update(fit, count ~ ., family = poisson)",
}
# For each name: glmlab's call, and R's if it has one.
CALLS = {
    "glm": (lambda m: m.fit.update(), "update(fit)"),
    "glm, negative binomial": (
        lambda m: m.counts.update(family="negative_binomial"),
        "MASS::glm.nb(formula(counts), data)",
    ),
    "glm, Firth": (
        lambda m: m.fit.update(method="firth"),
        "update(fit, method = brglm2::brglmFit)",
    ),
    "glm, separated": (lambda m: m.fit.update(". ~ . + rare", data=m.split), None),
    "summary": (lambda m: m.fit.summary(), "capture.output(summary(fit))"),
    "predict": (lambda m: m.fit.predict(m.data, se=True), "predict(fit, data, se.fit = TRUE)"),
    "residuals": (lambda m: m.fit.residuals(), "residuals(fit)"),
    "tidy": (lambda m: gl.tidy(m.fit), "broom::tidy(fit)"),
    "glance": (lambda m: gl.glance(m.fit), "broom::glance(fit)"),
    "augment": (lambda m: gl.augment(m.fit), "broom::augment(fit)"),
    "confint": (lambda m: gl.confint(m.fit), "confint(fit)"),
    "odds_ratios": (lambda m: gl.odds_ratios(m.fit), None),
    "rate_ratios": (lambda m: gl.rate_ratios(m.counts), None),
    "risk_ratios": (lambda m: gl.risk_ratios(m.risks), None),
    "lrt": (lambda m: gl.lrt(m.fit), "anova(update(fit, . ~ 1), fit, test = 'Chisq')"),
    "anova": (lambda m: gl.anova(m.fit), "anova(fit, test = 'Chisq')"),
    "anova, type 2": (lambda m: gl.anova(m.fit, type=2), "car::Anova(fit)"),
    "drop1": (lambda m: gl.drop1(m.fit), "drop1(fit, test = 'Chisq')"),
    "add1": (lambda m: gl.add1(m.small, m.fit), "add1(small, formula(fit), test = 'Chisq')"),
    "step": (lambda m: gl.step(m.fit), "step(fit, direction = 'both', trace = 0)"),
    "robust": (lambda m: gl.robust(m.fit).se, "sandwich::vcovHC(fit)"),
    "robust, clustered": (
        lambda m: gl.robust(m.fit, cluster="school").se,
        "sandwich::vcovCL(fit, data$school)",
    ),
    "contrast": (lambda m: gl.contrast(m.fit, "x0 = x1"), "car::linearHypothesis(fit, 'x0 = x1')"),
    "marginal_means": (
        lambda m: gl.marginal_means(m.fit, "f0", pairwise=True),
        "summary(pairs(emmeans::emmeans(fit, 'f0')), infer = TRUE)",
    ),
    "marginal_effects": (lambda m: gl.marginal_effects(m.fit), None),
    "effective_dose": (lambda m: gl.effective_dose(m.dose), "MASS::dose.p(dose)"),
    "compare": (lambda m: gl.compare(m.small, m.fit), None),
    "equation": (lambda m: gl.equation(m.fit, fitted=True), None),
    "interpret": (lambda m: gl.interpret(m.fit), None),
    "goodness_of_fit": (lambda m: gl.goodness_of_fit(m.counts), None),
    "hosmer_lemeshow": (lambda m: gl.hosmer_lemeshow(m.fit), None),
    "dispersion_test": (lambda m: gl.dispersion_test(m.counts), "AER::dispersiontest(counts)"),
    "zero_test": (lambda m: gl.zero_test(m.counts), None),
    "influence": (lambda m: gl.influence(m.fit), "influence.measures(fit)"),
    "vif": (lambda m: gl.vif(m.fit), "car::vif(fit)"),
    "quantile_residuals": (lambda m: gl.quantile_residuals(m.counts), None),
    "check": (lambda m: gl.check(m.fit), None),
    "classify": (lambda m: gl.classify(m.fit), None),
    "roc": (lambda m: gl.roc(m.fit), "pROC::ci.auc(pROC::roc(data$y, fitted(fit)))"),
    "calibration": (lambda m: gl.calibration(m.fit), None),
    "cross_validate": (lambda m: gl.cross_validate(m.fit), None),
    "group": (lambda m: gl.group(m.data, "y", "f0"), "aggregate(cbind(y, 1 - y) ~ f0, data, sum)"),
    "ungroup": (lambda m: gl.ungroup(m.table), None),
    "loglik_at": (lambda m: gl.loglik_at(m.fit, m.fit.coef), None),
    "inv_logit, odds, probability, logit": (
        lambda m: gl.logit(gl.probability(gl.odds(gl.inv_logit(m.data["x0"])))),
        None,
    ),
}
LINEAR = ["glm", "glm, separated", "predict", "augment", "influence", "roc", "check", "robust"]

FROM_DATA = {
    "histogram": ("x0",),
    "qq": ("count", "poisson"),
    "frequencies": ("count",),
    "outcome_bars": ("y", "f0"),
    "box": ("x0", "y"),
    "violin": ("x0", "y"),
    "sina": ("x0", "y"),
    "empirical_logits": ("y", "x0"),
}


def _printed(call, models):
    return str(call(models))


def analyses():
    sizes, results = (200, 100_000), {name: [] for name in CALLS}
    for rows in sizes:
        models = Models(rows)
        r_calls = R_SETUP | {name: r for name, (_, r) in CALLS.items() if r}
        in_r_seconds = in_r(models.data, r_calls) if HAS_R else {}
        for name, (call, _) in CALLS.items():
            ours, _ = best_time(partial(_printed, call, models), most=10)
            theirs = in_r_seconds.get(name, {}).get("seconds")
            memory = peak_bytes(partial(call, models)) / 1e6
            results[name] += [1000 * ours, ratio(theirs, ours), memory]
    columns = [text for rows in sizes for text in (f"{rows:,} rows: ms", "against R", "peak MB")]
    print_header("Functions on 20 columns, printing included", "Function", *columns)
    for name, cells in results.items():
        print_row(name, *cells)


def growth():
    print_header("Ten times the rows, in seconds", "Function", "1M", "10M", "Growth")
    times = {name: [] for name in LINEAR}
    for rows in (10**6, 10**7):
        models = Models(rows)
        for name in LINEAR:
            call = CALLS[name][0]
            if name == "influence":  # DFBETAS are left out past a size, which would flatter it
                call = lambda m: gl.influence(m.fit, dfbetas=False)  # noqa: E731
            times[name].append(best_time(partial(call, models), most=3)[0])
    for name, (less, more) in times.items():
        print_row(name, less, more, ratio(more, less))


def _draw(name, models):
    plot = getattr(gl.plots, name)
    if name in FROM_DATA:
        drawn = plot(models.data, *FROM_DATA[name])
    elif name == "likelihood_surface":
        drawn = plot(models.fit, ["x0", "x1"])
    elif name in ("curve", "effect", "partial_residuals"):
        drawn = plot(models.fit, "x0")
    else:
        drawn = plot(models.counts if name == "rootogram" else models.fit)
    drawn.figure.savefig(io.BytesIO())
    plt.close("all")


def plots():
    plt.switch_backend("agg")
    print_header("Plots, saved as PNG, in seconds", "Plot", "200 rows", "1M rows", "peak MB at 1M")
    sets = [Models(200), Models(10**6)]
    for name in gl.plots.__all__:
        times = [best_time(partial(_draw, name, models), most=2)[0] for models in sets]
        print_row(name, *times, peak_bytes(partial(_draw, name, sets[1])) / 1e6)
