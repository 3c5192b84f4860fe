"""A grid as R lays it out in a terminal."""

import textwrap
import unicodedata
from itertools import zip_longest

from glmlab.display.grid import Column, Grid, fit_widths
from glmlab.display.numbers import STARS_LEGEND

_LINE_WIDTH = 100


def render_text(grid: Grid) -> str:
    lines = [_visible(line) for line in grid.title.split("\n")] if grid.title else []
    lines += _body(grid)
    if grid.has_stars:
        lines += ["---", STARS_LEGEND]
    if grid.notes:
        lines += ["", *(line for note in grid.notes for line in _wrap(note, _LINE_WIDTH))]
    return "\n".join(lines)


def _body(grid: Grid) -> list[str]:
    columns = [grid.columns[0]._replace(heading=""), *grid.columns[1:]]
    texts = [[_visible(text) for text in (column.heading, *column.cells)] for column in columns]
    natural = [max(map(_width, column)) for column in texts]
    widths = fit_widths(columns, natural, _LINE_WIDTH - len(columns) + 1)
    blocks = [_blocks(*parts) for parts in zip(columns, texts, widths, strict=True)]
    widths = [max(_width(line) for block in column for line in block) for column in blocks]
    lines = [
        " ".join(map(_pad, cells, widths, columns))
        for row in zip(*blocks, strict=True)
        for cells in zip_longest(*row, fillvalue="")
    ]
    # R pads its own tables to the right edge, but text columns would trail long runs of spaces.
    return [line.rstrip() for line in lines] if any(c.wraps for c in columns) else lines


def _blocks(column: Column, texts: list[str], width: int) -> list[list[str]]:
    """The lines of the heading and of each cell."""
    if column.wraps:
        return [texts[:1], *(_wrap(cell, width) for cell in column.cells)]
    return [[text] for text in texts]


def _wrap(text: str, width: int) -> list[str]:
    lines = []
    for paragraph in map(_visible, text.split("\n")):
        if len(paragraph) <= width:
            lines.append(paragraph)
        else:
            # Unbroken words keep names and addresses fit for copying.
            lines += textwrap.wrap(paragraph, width, break_long_words=False, break_on_hyphens=False)
    return lines or [""]


def _visible(text: str) -> str:
    """Spell out control characters, which would move the cursor."""
    if text.isprintable():
        return text
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def _pad(text: str, width: int, column: Column) -> str:
    space = " " * (width - _width(text))
    return space + text if column.is_right_aligned else text + space
