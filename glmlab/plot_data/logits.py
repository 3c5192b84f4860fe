"""The observed log-odds of an outcome in bins of a predictor."""

from typing import NamedTuple

import numpy as np

from glmlab.plot_data.weighted import bin_means


class Logits(NamedTuple):
    x: np.ndarray
    logit: np.ndarray
    std_error: np.ndarray
    is_pure: np.ndarray
    """Whether the bin has only one outcome, so that its height says more of its size."""


def empirical_logits_of(
    bins: np.ndarray, x: np.ndarray, success: np.ndarray, weights: np.ndarray
) -> Logits:
    """Half is added to each count, so that a bin with one outcome still has finite log-odds."""
    used = np.bincount(bins, weights) > 0
    yes, no = (np.bincount(bins, weights * share)[used] + 0.5 for share in (success, ~success))
    middles, error = bin_means(bins, x, weights)[used], np.sqrt(1 / yes + 1 / no)
    return Logits(middles, np.log(yes / no), error, np.minimum(yes, no) == 0.5)
