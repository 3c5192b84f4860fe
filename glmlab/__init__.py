"""Generalized linear models with R's formulas, tables and numbers."""

from glmlab import datasets as datasets
from glmlab.display import HypothesisTest as HypothesisTest
from glmlab.display import Table as Table
from glmlab.errors import GlmlabError as GlmlabError
from glmlab.errors import GlmlabWarning as GlmlabWarning
from glmlab.inference.anova import anova as anova
from glmlab.inference.anova import lrt as lrt
from glmlab.inference.intervals import confint as confint
from glmlab.inference.ratios import odds_ratios as odds_ratios
from glmlab.inference.ratios import rate_ratios as rate_ratios
from glmlab.inference.ratios import risk_ratios as risk_ratios
from glmlab.model.fit import Fit as Fit
from glmlab.model.glm import glm as glm
from glmlab.report.tidy import augment as augment
from glmlab.report.tidy import glance as glance
from glmlab.report.tidy import tidy as tidy
from glmlab.teaching.grouping import group as group
from glmlab.teaching.grouping import ungroup as ungroup
from glmlab.teaching.likelihood import loglik_at as loglik_at
from glmlab.teaching.odds import inv_logit as inv_logit
from glmlab.teaching.odds import logit as logit
from glmlab.teaching.odds import odds as odds
from glmlab.teaching.odds import probability as probability

# isort: split
from glmlab import course as course
from glmlab import plots as plots
from glmlab.classification import *  # noqa: F403
from glmlab.diagnostics import *  # noqa: F403
from glmlab.inference import *  # noqa: F403
from glmlab.report import *  # noqa: F403
