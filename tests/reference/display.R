# R's number formats and printed tables, on random values and on real models.
# Rscript tests/reference/display.R [cases] [file]; more cases make a wider one-off check.
arguments <- commandArgs(trailingOnly = TRUE)
cases <- if (length(arguments) > 0) as.integer(arguments[1]) else 60
path <- if (length(arguments) > 1) arguments[2] else "tests/reference/display.json"
options(width = 10000, useFancyQuotes = FALSE)
set.seed(1)

# Hexadecimal keeps every bit.
exact <- function(x) I(ifelse(is.na(x), "nan", sprintf("%a", as.numeric(x))))
printed <- function(expression) paste(capture.output(expression), collapse = "\n")
with_gaps <- function(x) replace(x, runif(length(x)) < 0.08, NA)

random_numbers <- function(n) {
  centre <- sample(c(-8:8, -2:3, -2:3, -110, 101), 1)
  x <- rnorm(n) * 10^(centre + sample(0:sample(0:4, 1), n, replace = TRUE))
  if (runif(1) < 0.4 && abs(centre) < 100) x <- signif(x, sample(1:5, 1))
  edges <- c(0, 1e5, 99999, 99999.5, 9.9996, 1e-4, 0.15, 1e15, Inf, -Inf)
  ifelse(runif(n) < 0.04, sample(edges, n, replace = TRUE), x)
}
random_p <- function(n) runif(n)^sample(c(1, 1, 3, 10, 60), n, replace = TRUE)

describe <- function(table, style, text, digits = NA) {
  list(
    style = style, digits = digits, rows = I(rownames(table)), headings = I(colnames(table)),
    columns = lapply(seq_len(ncol(table)), function(j) exact(table[, j])),
    title = paste(attr(table, "heading"), collapse = "\n"), text = text
  )
}
coefficient_case <- function(table, digits = 4) {
  describe(table, "coefficients", printed(printCoefmat(table, digits = digits)), digits)
}
anova_case <- function(table) describe(table, "anova", printed(print(table)))

numbers <- replicate(3 * cases, simplify = FALSE, {
  x <- with_gaps(random_numbers(sample(1:4, 1)))
  digits <- sample(c(1:8, 15), 1)
  list(values = exact(x), digits = digits, text = I(trimws(format(x, digits = digits))))
})
p_values <- replicate(2 * cases, simplify = FALSE, {
  p <- with_gaps(random_p(sample(1:4, 1)))
  digits <- sample(1:6, 1)
  list(values = exact(p), digits = digits, text = I(format.pval(p, digits = digits)))
})

random_coefficients <- function() {
  n <- sample(1:4, 1)
  estimate <- rnorm(n) * 10^sample(-sample(0:6, 1):sample(0:4, 1), n, replace = TRUE)
  error <- abs(estimate) * exp(rnorm(n, -1, 1.5))
  table <- cbind(estimate, error, estimate / error, 2 * pnorm(-abs(estimate / error)))
  table[runif(n) < 0.1, ] <- NA
  dimnames(table) <- list(
    c("(Intercept)", "x", "Sexmale", "a:b")[1:n], c("Estimate", "Std. Error", "z value", "Pr(>|z|)")
  )
  coefficient_case(table, sample(c(3, 4, 4, 4, 5, 7), 1))
}
random_anova <- function() {
  n <- sample(2:4, 1)
  size <- function() rexp(n) * 10^sample(-sample(0:8, 1):sample(0:6, 1), n, replace = TRUE)
  table <- data.frame(sample(1:12, n), size(), sample(5:5000, n), size(), size(), random_p(n))
  names(table) <- c(
    "Df", "Deviance", "Resid. Df", "Resid. Dev", sample(c("F", "F value", "LRT", "Rao"), 1), "Pr(>F)"
  )
  table[1, c(1, 2, 5, 6)] <- NA
  anova_case(structure(table, class = c("anova", "data.frame")))
}
random_frame <- function() {
  n <- sample(1:4, 1)
  table <- data.frame(a = with_gaps(random_numbers(n)), long_name = random_numbers(n))
  describe(table, "plain", printed(print(table, digits = 4)))
}

counts <- glm(breaks ~ wool * tension, poisson, warpbreaks)
smaller <- update(counts, . ~ wool)
volume <- glm(Volume ~ log(Girth) + Height, Gamma("log"), trees)
saturated <- glm(Volume ~ Girth, gaussian, trees[1:2, ])
models <- list(
  coefficient_case(coef(summary(counts))), coefficient_case(coef(summary(volume))),
  coefficient_case(suppressWarnings(coef(summary(saturated)))),
  anova_case(anova(counts)), anova_case(anova(counts, test = "Chisq")),
  anova_case(anova(counts, test = "Rao")), anova_case(anova(volume, test = "F")),
  anova_case(anova(smaller, counts, test = "Chisq")),
  anova_case(anova(counts, smaller, test = "Chisq")),
  anova_case(drop1(counts, test = "Chisq")), anova_case(drop1(volume, test = "F")),
  anova_case(add1(smaller, ~ . + tension, test = "Chisq")),
  anova_case(car::Anova(counts)), anova_case(car::Anova(volume, test.statistic = "F")),
  anova_case(car::Anova(counts, test.statistic = "Wald"))
)
tables <- c(
  models,
  replicate(cases, random_coefficients(), simplify = FALSE),
  replicate(cases / 2, random_anova(), simplify = FALSE),
  replicate(cases / 3, random_frame(), simplify = FALSE)
)
jsonlite::write_json(
  list(numbers = numbers, p_values = p_values, tables = tables), path, auto_unbox = TRUE, na = "null"
)
