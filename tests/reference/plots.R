# The numbers behind the plots, from R. Run from the repository root.
read <- function(name) read.csv(file.path("datasets", paste0(name, ".csv")), stringsAsFactors = TRUE)
births <- read("birthwt"); quine <- read("quine"); trees <- read("trees")
insurance <- read("insurance"); challenger <- read("challenger"); beetles <- read("beetles")
pdf(NULL)

# car::qqPlot returns only its labels, so the rest is read from its frame as it exits.
qq <- function(x, ...) {
  seen <- new.env()
  keep <- bquote(assign("found", mget(c("z", "fit.value", "upper")), envir = .(seen)))
  suppressMessages(trace("qqPlot.default", exit = keep, where = asNamespace("car"), print = FALSE))
  rows <- car:::qqPlot.default(x, ...)
  suppressMessages(untrace("qqPlot.default", where = asNamespace("car")))
  list(expected = seen$found$z, line = unname(seen$found$fit.value),
       upper = unname(seen$found$upper), rows = unname(rows) - 1)
}

days <- MASS::glm.nb(Days ~ 1, quine)
counts <- MASS::glm.nb(Days ~ Eth + Age, quine)
low <- glm(low ~ poly(age, 2) + lwt + factor(race), binomial, births)
rate <- glm(Claims ~ Age + District + offset(log(Holders)), poisson, insurance)
volume <- glm(Volume ~ log(Girth) + Height, Gamma("log"), trees)
band <- function(fit, new) {
  found <- predict(fit, new, se.fit = TRUE)
  lapply(c(estimate = 0, low = -1, high = 1), function(side)
    unname(fit$family$linkinv(found$fit + side * qnorm(0.975) * found$se.fit)))
}
held <- function(lwt) deviance(glm(low ~ smoke + offset(b * lwt), binomial, cbind(births, b = lwt)))
slopes <- c(-0.025, -0.02, -0.005, 0)
smooth <- density(births$lwt, n = 4096)

jsonlite::write_json(list(
  qq = list(
    normal = qq(trees$Volume),
    few = qq(beetles$dose),
    poisson = qq(quine$Days, "pois", lambda = mean(quine$Days)),
    negative_binomial = qq(quine$Days, "nbinom", size = days$theta, mu = mean(quine$Days)),
    binomial = qq(births$ftv, "binom", size = 6, prob = mean(births$ftv) / 6)
  ),
  frequencies = nrow(births) * dpois(0:6, mean(births$ftv)),
  quartiles = unname(lapply(split(births$lwt, births$low), function(x) unname(quantile(x)[2:4]))),
  density = approx(smooth$x, smooth$y, c(100, 120, 150, 200))$y,
  challenger = band(glm(Failure ~ LaunchT, binomial, challenger), data.frame(LaunchT = c(30, 81))),
  race = band(low, data.frame(age = mean(births$age), lwt = mean(births$lwt), race = 1:3)),
  rate = band(rate, data.frame(Age = levels(insurance$Age), District = 2, Holders = 1)),
  rate_levels = levels(insurance$Age),
  rootogram = sapply(0:20, function(k) sum(dnbinom(k, counts$theta, mu = fitted(counts)))),
  partial = unname(residuals(volume, "partial")[, "log(Girth)"]),
  hat = unname(hatvalues(volume)),
  cook = unname(cooks.distance(volume)),
  slopes = slopes,
  profile = sapply(slopes, held) - deviance(glm(low ~ smoke + lwt, binomial, births))
), "tests/reference/plots.json", digits = 8, auto_unbox = TRUE)
