# Writes matrices.json: R's model matrix for generated formulas, each column as one weighted sum.
# Run from the repository root, after models.R: Rscript tests/reference/matrices.R
source("tests/reference/describe.R")
data <- read.csv("tests/reference/mixed.csv", check.names = FALSE)
probe <- sin(seq_len(nrow(data)))

set.seed(2)
atoms <- c(
  "x", "z", "g", "h", "flag", "x", "g", "h", "factor(k)", "ordered(k)", "log(z)", "I(x^2)", "poly(z, 2)",
  "ns(x, 2)", "`my dose`", "`città natale`", "I(z > 5)", "cut(z, 3)", "scale(größe)"
)
generate <- function(pool, depth) {
  if (depth == 0 || runif(1) < 0.15) return(sample(pool, 1))
  operator <- sample(c("+", "*", ":", "/", "%in%", "-", "^"), 1, prob = c(6, 4, 5, 2, 1, 1.5, 1))
  side <- function() {
    text <- generate(pool, depth - 1)
    if (runif(1) < 0.5) paste0("(", text, ")") else text
  }
  if (operator == "^") paste0("(", side(), " + ", side(), ")^", sample(2:3, 1)) else paste(side(), operator, side())
}

results <- list()
while (length(results) < 500) {
  right <- generate(sample(atoms, sample(2:5, 1)), sample(1:3, 1))
  right <- sprintf(sample(c("%s", "0 + %s", "%s - 1", "-1 + %s + 1"), 1, prob = c(6, 2, 2, 0.5)), right)
  formula <- paste("y ~", right)
  x <- model.matrix(as.formula(formula), data)
  if (ncol(x) > 0 && ncol(x) <= 60 && is.null(results[[formula]])) {
    results[[formula]] <- list(formula = formula, names = I(colnames(x)), sums = I(unname(drop(probe %*% x))))
  }
}
write_lines_of_json(unname(results), "tests/reference/matrices.json")
