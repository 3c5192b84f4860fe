# Writes diagnostics.json and tidy.json. Run from the repository root.
suppressMessages({library(MASS); library(jsonlite)})

load_set <- function(name) {
  if (name == "crabs") return(read.csv(file.path(Sys.getenv("GLMLAB_DATA"), "Granchi.csv")))
  read.csv(file.path("datasets", paste0(name, ".csv")))
}

models <- list(
  binary = list("birthwt", "low ~ age + lwt + factor(race) + smoke", "binomial"),
  probit = list("birthwt", "low ~ poly(lwt, 2) + smoke * ui", "binomial", link = "probit"),
  beetles = list("beetles", "cbind(killed, n - killed) ~ dose", "binomial", link = "cloglog"),
  proportion = list("icu_grouped", "morti/ni ~ cleta + causa + coscienza", "binomial", weights = "ni"),
  quasibinomial = list("menarche", "cbind(Menarche, Total - Menarche) ~ Age", "quasibinomial"),
  crabs = list("crabs", "Satellites ~ Width + Dark + GoodSpine", "poisson"),
  offset = list("insurance", "Claims ~ factor(District) + Group + Age + offset(log(Holders))", "poisson"),
  aliased = list("birthwt", "ftv ~ age + I(2 * age) + lwt", "poisson"),
  zero_weights = list("birthwt", "bwt ~ age + lwt + smoke", "gaussian", weights = "ftv"),
  missing = list("birthwt", "ftv ~ cut(age, c(15, 20, 25, 35)) + lwt", "poisson"),
  quasipoisson = list("warpbreaks", "breaks ~ wool * tension", "quasipoisson"),
  negative_binomial = list("quine", "Days ~ Eth + Sex + Age + Lrn", "negative_binomial"),
  gaussian = list("trees", "Volume ~ 0 + Girth + Height", "gaussian"),
  gamma = list("trees", "Volume ~ log(Girth) + log(Height)", "Gamma", link = "log"),
  inverse_gaussian = list("trees", "Volume ~ Girth + Height", "inverse.gaussian", link = "log")
)

fit_model <- function(spec) {
  data <- load_set(spec[[1]])
  if (spec[[3]] == "negative_binomial") {
    return(glm.nb(as.formula(spec[[2]]), data, control = glm.control(1e-12, 100)))
  }
  family <- do.call(spec[[3]], as.list(spec$link))
  weights <- if (!is.null(spec$weights)) as.name(spec$weights)
  eval(bquote(glm(.(as.formula(spec[[2]])), family, data, weights = .(weights))))
}

some <- function(values) unname(values[unique(round(seq(1, length(values), length.out = 8)))])
row_numbers <- function(fit) as.integer(some(names(hatvalues(fit)))) - 1

dispersion_tests <- function(fit) {
  cases <- list(list(), list(trafo = 1), list(trafo = 2, alternative = "two.sided"),
                list(alternative = "less"))
  lapply(cases, function(options) {
    test <- do.call(AER::dispersiontest, c(list(fit), options))
    list(options = options, values = unname(c(test$statistic, test$p.value, test$estimate)))
  })
}

# The normal scores of the two ends of each response's range of probability.
quantile_range <- function(fit, family) {
  y <- fit$y; mu <- fitted(fit); w <- fit$prior.weights; phi <- summary(fit)$dispersion / w
  cdf <- switch(family,
    binomial = function(gap) pbinom(round(y * w) - gap, w, mu),
    poisson = function(gap) ppois(y - gap, mu),
    negative_binomial = function(gap) pnbinom(y - gap, fit$theta, mu = mu),
    gaussian = function(gap) pnorm(y, mu, sqrt(phi)),
    Gamma = function(gap) pgamma(y, 1 / phi, scale = mu * phi),
    inverse.gaussian = function(gap) pnorm((y / mu - 1) / sqrt(phi * y)) +
      exp(2 / (phi * mu) + pnorm(-(y / mu + 1) / sqrt(phi * y), log.p = TRUE)))
  if (!is.null(cdf)) lapply(1:0, function(gap) pmax(pmin(qnorm(some(cdf(gap)[w > 0])), 99), -99))
}

describe <- function(spec) {
  list(data = spec[[1]], formula = spec[[2]], family = spec[[3]],
       options = spec[intersect(names(spec), c("link", "weights"))])
}

diagnose <- function(spec) {
  fit <- fit_model(spec)
  family <- spec[[3]]
  found <- c(describe(spec), list(rows = row_numbers(fit), quantiles = quantile_range(fit, family)))
  betas <- as.data.frame(dfbetas(fit))
  names(betas) <- paste0("dfbetas_", names(betas))
  found$influence <- lapply(c(list(hat = hatvalues(fit), cooksd = cooks.distance(fit),
    std_resid = rstandard(fit), student_resid = rstudent(fit)), betas), some)
  if (!anyNA(coef(fit)) && length(labels(terms(fit))) > 1) {
    found$vif <- unname(as.matrix(suppressMessages(suppressWarnings(car::vif(fit)))))
  }
  if (family %in% c("binomial", "poisson", "negative_binomial") && !all(fit$y %in% 0:1)) {
    statistics <- c(deviance(fit), sum(residuals(fit, "pearson")^2))
    found$goodness <- cbind(statistics, df.residual(fit),
                            pchisq(statistics, df.residual(fit), lower.tail = FALSE))
    found$zeros <- c(sum(fit$y == 0), sum(switch(family,
      binomial = dbinom(0, fit$prior.weights, fitted(fit)), poisson = dpois(0, fitted(fit)),
      dnbinom(0, fit$theta, mu = fitted(fit)))))
  }
  if (family == "poisson") found$dispersion <- dispersion_tests(fit)
  Filter(Negate(is.null), found)
}

pseudo_r2 <- function(fit, family) {
  found <- list(r2_mcfadden = NA, r2_nagelkerke = NA, r2_tjur = NA)
  if (grepl("binomial", family) && family != "negative_binomial") {
    w <- fit$prior.weights; yes <- round(fit$y * w)
    y <- rep(rep(1:0, each = length(w)), c(yes, w - yes))
    p <- rep(rep(fitted(fit), 2), c(yes, w - yes))
    found$r2_tjur <- mean(p[y == 1]) - mean(p[y == 0])
    full <- sum(dbinom(y, 1, p, log = TRUE)); null <- sum(dbinom(y, 1, mean(y), log = TRUE))
  } else if (family %in% c("poisson", "negative_binomial")) {
    y <- fit$y; full <- c(logLik(fit))
    null <- c(logLik(if (family == "poisson") glm(y ~ 1, poisson, offset = fit$offset) else glm.nb(y ~ 1)))
  }
  if (family %in% c("binomial", "poisson", "negative_binomial")) {
    found$r2_mcfadden <- 1 - full / null
    found$r2_nagelkerke <- (1 - exp(2 * (null - full) / length(y))) / (1 - exp(2 * null / length(y)))
  }
  found
}

snake <- function(frame) {
  names(frame) <- sub("logLik", "log_lik", gsub("(.)\\.", "\\1_", names(frame)))
  setNames(as.list(frame), tolower(names(frame)))
}

tidy_up <- function(spec) {
  fit <- fit_model(spec)
  found <- c(describe(spec), list(rows = row_numbers(fit), r2 = pseudo_r2(fit, spec[[3]])))
  found$glance <- lapply(snake(broom::glance(fit)), as.numeric)
  found$tidy <- snake(broom::tidy(fit))
  if (!anyNA(coef(fit))) {
    found$intervals <- snake(broom::tidy(fit, conf.int = TRUE)[c("conf.low", "conf.high")])
  }
  # broom's own rows are out of step when some weights are zero.
  if (all(fit$prior.weights > 0)) {
    columns <- c(".fitted", ".resid", ".hat", ".sigma", ".cooksd", ".std.resid")
    found$augment <- lapply(snake(broom::augment(fit)[columns]), some)
  }
  found
}

save_json <- function(value, name) {
  write_json(value, file.path("tests/reference", name), auto_unbox = TRUE, digits = I(10), na = "null")
}
save_json(suppressWarnings(lapply(models, diagnose)), "diagnostics.json")
save_json(suppressMessages(suppressWarnings(lapply(models, tidy_up))), "tidy.json")
