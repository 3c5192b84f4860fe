"""The result of a single test."""

import textwrap
from dataclasses import dataclass

from glmlab.display.numbers import format_number, format_p_value
from glmlab.display.table import Table


@dataclass(frozen=True, repr=False)
class HypothesisTest:
    """A test's `statistic`, `df` and `p_value`. `df` is None for a z test.

    >>> result = gl.lrt(gl.glm("Failure ~ LaunchT", gl.datasets.load("challenger"), "binomial"))
    >>> round(result.statistic, 3), result.df, round(result.p_value, 4)
    (5.944, 1, 0.0148)
    """

    title: str
    statistic: float
    df: int | None
    p_value: float
    symbol: str = "Chi-squared"
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        p_value = format_p_value(self.p_value)
        parts = [f"{self.symbol} = {format_number(self.statistic, 5)}"]
        parts += [] if self.df is None else [f"df = {self.df}"]
        parts.append(f"p-value {p_value}" if p_value.startswith("<") else f"p-value = {p_value}")
        return "\n\n".join([self.title, ", ".join(parts), *map(textwrap.fill, self.notes)])

    def to_table(self) -> Table:
        """The test as a one-row `Table`, for export."""
        values = {"statistic": self.statistic, "df": self.df, "p_value": self.p_value}
        columns = {name: [value] for name, value in values.items() if value is not None}
        return Table(
            columns, [self.symbol], row_name="test", title=self.title, notes=self.notes, digits=5
        )

    def _repr_html_(self) -> str:
        return self.to_table().to_html()
