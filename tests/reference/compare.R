# The numbers that compare() puts side by side.
# Rscript tests/reference/compare.R
suppressMessages(library(MASS))

pairs <- list(
  list(data = "birthwt", family = "binomial", formulas = c("low ~ smoke", "low ~ lwt + factor(race) * smoke")),
  list(data = "insurance", family = "poisson",
       formulas = paste("Claims ~", c("1", "factor(District)"), "+ offset(log(Holders))")),
  list(data = "beetles", family = "binomial", weights = "n",
       formulas = c("killed / n ~ dose", "killed / n ~ poly(dose, 2)")),
  list(data = "quine", family = "quasipoisson", formulas = c("Days ~ Eth", "Days ~ Age * Lrn")),
  list(data = "trees", family = "Gamma", link = "log",
       formulas = c("Volume ~ log(Girth)", "Volume ~ log(Girth) + Height")),
  list(data = "framingham", family = "binomial",
       formulas = c("TenYearCHD ~ age + glucose", "TenYearCHD ~ age * male + log(glucose)"))
)

describe <- function(formula, case) {
  folder <- if (case$data == "framingham") Sys.getenv("GLMLAB_DATA") else "datasets"
  arguments <- list(as.formula(formula), do.call(case$family, as.list(case$link)),
                    read.csv(file.path(folder, paste0(case$data, ".csv"))))
  if (!is.null(case$weights)) arguments$weights <- as.name(case$weights)
  fit <- do.call("glm", arguments)
  limits <- matrix(suppressMessages(confint(fit)), ncol = 2)
  list(
    numbers = as.list(c(coef(fit), n = nobs(fit), deviance = deviance(fit), AIC = AIC(fit), BIC = BIC(fit))),
    std_error = I(unname(sqrt(diag(vcov(fit))))), conf_low = I(limits[, 1]), conf_high = I(limits[, 2])
  )
}
cases <- lapply(pairs, function(case) c(case, list(models = lapply(case$formulas, describe, case))))
writeLines(jsonlite::toJSON(cases, auto_unbox = TRUE, digits = I(10), na = "null"), "tests/reference/compare.json")
