"""Who died in intensive care? A first analysis, on data that ship with glmlab."""

import glmlab as gl

icu = gl.datasets.load("icu_grouped")
fit = gl.glm("cbind(morti, ni - morti) ~ cleta + causa + coscienza", icu, family="binomial")

print(gl.datasets.codebook("icu_grouped"), end="\n\n")
print(fit.summary(), end="\n\n")
print(gl.anova(fit), end="\n\n")
print(gl.odds_ratios(fit))
