"""The figure behind every plot. This module loads matplotlib, so it is imported on first use."""

from typing import Any

import matplotlib
from matplotlib import pyplot
from matplotlib.figure import Figure


class ShownOnce(Figure):
    """A notebook shows a cell's last value, and then every open figure, so close when shown."""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        if "inline" in matplotlib.get_backend():
            pyplot.close(self)
        return {}


def new_figure(width: float = 1.0, height: float = 1.0) -> Figure:
    """A figure whose size is a multiple of the user's default."""
    across, down = matplotlib.rcParams["figure.figsize"]
    size = (across * width, down * height)
    return pyplot.figure(figsize=size, layout="constrained", FigureClass=ShownOnce)
