# Marginal means from emmeans, and average marginal effects from predict() alone.
# Rscript tests/reference/marginal.R
suppressMessages({library(emmeans); library(splines); library(MASS)})

load_data <- function(name) {
  path <- if (name == "framingham") file.path(Sys.getenv("GLMLAB_DATA"), "framingham.csv") else
    file.path("datasets", paste0(name, ".csv"))
  read.csv(path, stringsAsFactors = TRUE)
}

model <- function(data, formula, family, link = NULL, ...) {
  list(data = data, formula = formula, family = family, link = link, extra = list(...))
}
models <- list(
  births = model("birthwt", "low ~ age + I(age^2) + log(lwt) + factor(race) * smoke + ht", "binomial"),
  curves = model("birthwt", "low ~ ns(lwt, 3) + poly(age, 2) * smoke + I(ftv > 1)", "binomial", "probit"),
  bands = model("birthwt", "low ~ cut(age, c(10, 20, 25, 50)) + smoke + scale(lwt)", "binomial", "cloglog"),
  weight = model("birthwt", "bwt ~ lwt * factor(race) + smoke", "gaussian", weights = "ftv + 1", subset = "age > 16"),
  ratio = model("birthwt", "bwt ~ I(lwt / age) + age + ui + I(ui * lwt)", "Gamma"),
  claims = model("insurance", "Claims ~ factor(District) + Group + Age + offset(log(Holders))", "poisson"),
  quasi = model("insurance", "Claims ~ District * Age + log(Holders)", "quasipoisson", offset = "log(Holders)"),
  aliased = model("quine", "Days ~ Eth + Sex + Age * Lrn", "negative_binomial"),
  breaks = model("warpbreaks", "breaks ~ wool * tension", "Gamma", "log", contrasts = "sum"),
  cells = model("warpbreaks", "breaks ~ 0 + tension + wool", "poisson", "sqrt"),
  ship = model("titanic_grouped", "cbind(Yes, No) ~ Class * Sex + Age", "binomial"),
  beetles = model("beetles", "killed / n ~ dose + I(dose^2)", "binomial", "cauchit", weights = "n"),
  trees = model("trees", "Volume ~ log(Girth) * Height", "inverse.gaussian", "log"),
  heart = model("framingham", "TenYearCHD ~ age * male + factor(education) + log(glucose) + BMI + BPMeds", "binomial")
)

fit_model <- function(spec) {
  d <- load_data(spec$data)
  if (!is.null(spec$extra$subset)) d <- d[eval(str2lang(spec$extra$subset), d), ]
  d <- droplevels(na.omit(d[unique(c(all.vars(as.formula(spec$formula)), unlist(lapply(
    spec$extra[intersect(names(spec$extra), c("weights", "offset"))], function(e) all.vars(str2lang(e))
  ))))]))
  arguments <- list(as.formula(spec$formula), data = d)
  for (name in intersect(names(spec$extra), c("weights", "offset")))
    arguments[[name]] <- str2lang(spec$extra[[name]])
  if (!is.null(spec$extra$contrasts)) arguments$contrasts <- lapply(Filter(is.factor, d), function(f) "contr.sum")
  if (spec$family == "negative_binomial") return(list(fit = do.call("glm.nb", arguments), data = d))
  arguments$family <- do.call(spec$family, as.list(spec$link))
  list(fit = do.call("glm", arguments), data = d)
}
fits <- lapply(models, fit_model)

means <- function(name, terms, by = NULL, at = NULL, type = "response", pairwise = FALSE,
                  adjust = "tukey", level = 0.95) {
  grid <- suppressMessages(emmeans(
    fits[[name]]$fit, terms, by = by, at = as.list(at), type = type, data = fits[[name]]$data
  ))
  found <- if (pairwise) summary(pairs(grid), infer = TRUE, adjust = adjust, level = level) else
    summary(grid, level = level)
  estimate <- attr(found, "estName")
  limits <- attr(found, "clNames")
  columns <- list(estimate = found[[estimate]], std_error = found$SE,
                  conf_low = pmin(found[[limits[1]]], found[[limits[2]]]),
                  conf_high = pmax(found[[limits[1]]], found[[limits[2]]]))
  if (pairwise) columns <- c(columns, list(statistic = found[[ncol(found) - 1]], p_value = found$p.value))
  list(model = name, columns = lapply(columns, I), arguments = list(
    terms = terms, by = by, at = at, type = type, pairwise = pairwise, adjust = adjust, level = level
  ))
}
both <- function(...) list(means(...), means(..., pairwise = TRUE))
mean_cases <- c(
  both("births", "race"), both("births", "smoke", by = "race"), both("births", c("race", "smoke")),
  both("births", "age", at = list(age = c(18, 25, 35), ht = 0), type = "link", level = 0.9),
  both("curves", "smoke", by = "age", at = list(age = c(20, 30), ftv = c(0, 3))),
  both("bands", "smoke"), both("weight", "race"), both("weight", "race", by = "lwt", at = list(lwt = c(100, 150))),
  both("ratio", "ui"), both("claims", "Group"), both("claims", "District", type = "link"), both("quasi", "Age"),
  both("aliased", "Age"), both("aliased", "Lrn", by = "Age"), both("aliased", "Age", by = "Lrn"),
  both("breaks", "tension", by = "wool"), both("cells", "tension"),
  both("ship", "Sex", by = "Class"), both("ship", "Class", at = list(Age = "Adult")),
  list(means("beetles", "dose"), means("trees", "Girth", at = list(Girth = c(10, 15)))),
  both("heart", "education"), both("heart", "male", by = "age", at = list(age = c(40, 60))),
  unlist(lapply(c("bonferroni", "holm", "sidak", "none"), function(adjust) list(
    means("breaks", "tension", by = "wool", pairwise = TRUE, adjust = adjust),
    means("aliased", "Age", pairwise = TRUE, adjust = adjust)
  )), recursive = FALSE)
)

# One average effect: `low` and `high` are changed copies of the data, `width` apart in each row.
effect <- function(name, low, high, width) {
  fit <- fits[[name]]$fit
  known <- !is.na(coef(fit))
  average <- function(beta) {
    fit$coefficients[known] <- beta
    at <- function(d) suppressWarnings(predict(fit, d, type = "response"))
    weighted.mean((at(high) - at(low)) / width, fit$prior.weights)
  }
  beta <- coef(fit)[known]
  covariance <- vcov(fit, complete = FALSE)
  # Steps along the covariance's own axes stay accurate when the columns are nearly collinear.
  axes <- t(chol(covariance)) * 1e-3
  rises <- apply(axes, 2, function(step) (average(beta + step) - average(beta - step)) / 2e-3)
  c(average(beta), sqrt(sum(rises^2)))
}
effects <- function(name, slopes = NULL, levels = list()) {
  d <- fits[[name]]$data
  set <- function(column, value) { d[[column]][] <- value; d }
  found <- list()
  for (column in slopes) {
    h <- 1e-4 * sd(d[[column]])
    found[[column]] <- effect(name, set(column, d[[column]] - h), set(column, d[[column]] + h), 2 * h)
  }
  for (column in names(levels)) {
    values <- levels[[column]]
    for (i in seq_along(values)[-1]) {
      label <- if (!is.null(names(values))) names(values)[i] else if (identical(values, 0:1)) column else paste0(column, values[i])
      found[[label]] <- effect(name, set(column, values[[1]]), set(column, values[[i]]), 1)
    }
  }
  list(model = name, effects = found)
}
tension <- c("H", "L", "M")
effect_cases <- list(
  effects("births", c("age", "lwt"), list(race = 1:3, smoke = 0:1, ht = 0:1)),
  effects("curves", c("lwt", "age"), list(smoke = 0:1, ftv = c(none = 0, "ftv: ftv > 1" = 2))),
  effects("bands", "lwt", list(smoke = 0:1, age = c(young = 15, "age: (20,25]" = 22, "age: (25,50]" = 30))),
  effects("weight", "lwt", list(race = 1:3, smoke = 0:1)),
  effects("ratio", c("lwt", "age"), list(ui = 0:1)),
  effects("claims", NULL, list(District = 1:4)),
  effects("quasi", c("District", "Holders")),
  effects("aliased", NULL, list(Eth = c("A", "N"), Sex = c("F", "M"))),
  effects("breaks", NULL, list(wool = c("A", "B"), tension = tension)),
  effects("cells", NULL, list(wool = c("A", "B"), tension = tension)),
  effects("ship", NULL, list(Class = c("1st", "2nd", "3rd", "Crew"), Sex = c("Female", "Male"), Age = c("Adult", "Child"))),
  effects("beetles", "dose"),
  effects("trees", c("Girth", "Height")),
  effects("heart", c("age", "glucose", "BMI"), list(male = 0:1, education = 1:4, BPMeds = 0:1))
)

writeLines(
  jsonlite::toJSON(list(models = models, means = mean_cases, effects = effect_cases),
                   auto_unbox = TRUE, digits = I(10), null = "null", na = "null"),
  "tests/reference/marginal.json"
)
