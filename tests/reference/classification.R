# Writes classification.json. Run from the repository root.
suppressMessages({library(pROC); library(jsonlite); library(splines)})

models <- list(
  birthwt = list("birthwt", "low ~ age + lwt + smoke"),
  ties = list("birthwt", "low ~ factor(race) + smoke + ui"),
  challenger = list("challenger", "Failure ~ LaunchT"),
  icu = list("icu_grouped", "cbind(morti, ni - morti) ~ cleta + causa + coscienza"),
  menarche = list("menarche", "cbind(Menarche, Total - Menarche) ~ Age"),
  titanic = list("titanic_grouped", "cbind(Yes, No) ~ Class + Sex + Age"),
  default = list("default", "default ~ balance + student"),
  held_out = list("default", "default ~ ns(balance, 3) + scale(income) + offset(income / 1e5)", TRUE),
  held_out_grouped = list("menarche", "cbind(Menarche, Total - Menarche) ~ poly(Age, 2)", TRUE)
)

hosmer_lemeshow <- function(y, p, groups, lost) {
  bin <- droplevels(cut(p, unique(quantile(p, 0:groups / groups)), include.lowest = TRUE))
  observed <- rowsum(cbind(y, 1 - y), bin); expected <- rowsum(cbind(p, 1 - p), bin)
  statistic <- sum((observed - expected)^2 / expected); df <- nlevels(bin) - lost
  c(statistic, df, pchisq(statistic, df, lower.tail = FALSE))
}

at_threshold <- function(y, p, threshold) {
  said <- as.numeric(p > threshold); agree <- mean(said == y)
  by_chance <- mean(y) * mean(said) + mean(1 - y) * mean(1 - said)
  proportion <- function(hits) c(mean(hits), binom.test(sum(hits), length(hits))$conf.int)
  list(threshold = threshold, kappa = (agree - by_chance) / (1 - by_chance), mcc = cor(y, said),
       cells = c(sum(said & y), sum(said & !y), sum(!said & !y), sum(!said & y)),
       proportions = list(accuracy = proportion(said == y), sensitivity = proportion(said[y == 1] == 1),
         specificity = proportion(said[y == 0] == 0), ppv = proportion(y[said == 1] == 1),
         npv = proportion(y[said == 0] == 0)))
}

score <- function(spec) {
  data <- read.csv(file.path("datasets", paste0(spec[[1]], ".csv")), stringsAsFactors = TRUE)
  held_out <- length(spec) > 2
  odd <- seq_len(nrow(data)) %% 2 == 1
  fit <- glm(as.formula(spec[[2]]), binomial, if (held_out) data[odd, ] else data)
  test <- if (held_out) data[!odd, ] else data
  counts <- eval(formula(fit)[[2]], test)
  if (is.factor(counts)) counts <- as.integer(counts) - 1
  if (!is.matrix(counts)) counts <- cbind(counts, 1 - counts)
  y <- rep(rep(1:0, each = nrow(test)), counts)
  p <- rep(rep(unname(predict(fit, test, type = "response")), 2), counts)
  curve <- roc(y, p, direction = "<", levels = 0:1)
  best <- function(...) min(coords(curve, "best", ret = "threshold", ...)$threshold)
  list(data = spec[[1]], formula = spec[[2]], held_out = held_out,
       auc = as.numeric(ci.auc(curve, conf.level = 0.9, method = "delong")),
       points = length(curve$thresholds), youden = best(),
       costly = max(0, best(best.weights = c(3.3, mean(y)))),
       brier = mean((y - p)^2), log_loss = -mean(dbinom(y, 1, p, log = TRUE)),
       hosmer_lemeshow = lapply(c(10, 6), function(g) hosmer_lemeshow(y, p, g, 2 * !held_out)),
       classify = lapply(c(0.5, 0.3), function(threshold) at_threshold(y, p, threshold)))
}

write_json(lapply(models, score), "tests/reference/classification.json", auto_unbox = TRUE, digits = I(10))
