import os
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

import glmlab as gl

os.environ["MPLBACKEND"] = "agg"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(gl=gl, np=np, pd=pd)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def lecture_data():
    """Loads a data set, and skips the test if it is one that must be downloaded and cannot be."""

    def load(name):
        try:
            return gl.datasets.load(name)
        except gl.GlmlabError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))

    return load
