"""A grid as HTML, Markdown or LaTeX."""

import re
from collections.abc import Iterable

from glmlab.display.escape import escape_html, escape_latex, escape_markdown
from glmlab.display.grid import Column, Grid, fit_widths
from glmlab.display.numbers import STARS_LEGEND

# A plain article's line, in characters of each size, and the gap between two columns.
_LATEX_SIZES = ((68, r"\normalsize"), (80, r"\footnotesize"), (90, r"\scriptsize"))
_LATEX_GAP = 2
# A tabular cannot run over a page, so long tables are cut into several.
_LATEX_LINES_A_PAGE = 40
_NEGATIVE_NUMBER = re.compile(r"^-[\d.]+")


def _title_lines(grid: Grid) -> list[str]:
    return [line for line in grid.title.splitlines() if line.strip()]


def _footnotes(grid: Grid) -> list[str]:
    notes = [note for note in grid.notes if note.strip()]
    return [STARS_LEGEND, *notes] if grid.has_stars else notes


def render_html(grid: Grid) -> str:
    lines = ['<div class="glmlab-table tex2jax_ignore mathjax_ignore" style="margin-bottom:1em">']
    if title := [escape_html(line) for line in _title_lines(grid)]:
        lines.append("<p>" + "<br>".join([f"<strong>{title[0]}</strong>", *title[1:]]) + "</p>")
    headings = _html_row(grid, [column.heading for column in grid.columns], "th")
    lines += [
        '<table style="border-collapse:collapse;margin-left:0;table-layout:auto">',
        f'<thead style="border-bottom:1px solid">{headings}</thead>',
        "<tbody>",
        *(_html_row(grid, row, "td") for row in grid.rows()),
        "</tbody>",
        "</table>",
    ]
    note_style = "font-size:0.9em;margin:0.4em 0;max-width:60em"
    lines += [f'<p style="{note_style}">{escape_html(note)}</p>' for note in _footnotes(grid)]
    return "\n".join([*lines, "</div>"])


def _html_row(grid: Grid, texts: Iterable[str], tag: str) -> str:
    cells = []
    for column, text in zip(grid.columns, texts, strict=True):
        name = "th" if column is grid.columns[0] else tag
        align = "right;white-space:nowrap" if column.is_right_aligned else "left"
        style = f"padding:0.25em 0.6em;vertical-align:top;text-align:{align}"
        cells.append(f'<{name} style="{style}">{escape_html(text.strip())}</{name}>')
    return f"<tr>{''.join(cells)}</tr>"


def render_markdown(grid: Grid) -> str:
    padded = [_markdown_column(column) for column in grid.columns]
    table = "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))
    title = [escape_markdown(line.strip()) for line in _title_lines(grid)]
    notes = [escape_markdown(note.strip()) for note in _footnotes(grid)]
    return "\n\n".join([*(f"**{line}**" for line in title[:1]), *title[1:], table, *notes])


def _markdown_column(column: Column) -> list[str]:
    texts = [escape_markdown(text.strip()) for text in (column.heading, *column.cells)]
    width = max(3, *map(len, texts))
    dashes = "-" * (width - 1)
    texts.insert(1, f"{dashes}:" if column.is_right_aligned else f":{dashes}")
    return [text.rjust(width) if column.is_right_aligned else text.ljust(width) for text in texts]


def render_latex(grid: Grid) -> str:
    natural = [max(len(text.strip()) for text in (c.heading, *c.cells)) for c in grid.columns]
    size, widths = _latex_size(grid, natural)
    specs = [
        rf"p{{{width / 2:g}em}}" if width < wanted else "r" if column.is_right_aligned else "l"
        for column, width, wanted in zip(grid.columns, widths, natural, strict=True)
    ]
    title = [escape_latex(line) for line in _title_lines(grid)]
    headings = _latex_row([column.heading for column in grid.columns], specs)
    lines = [r"\begin{flushleft}"]
    lines += [rf"\textbf{{{line}}}\par\nopagebreak" for line in title[:1]]
    lines += [rf"{line}\par\nopagebreak" for line in title[1:]]
    for page in _latex_pages(grid, widths):
        lines += [
            rf"\smallskip{{{size}\setlength{{\tabcolsep}}{{0.5em}}",
            rf"\begin{{tabular}}{{{''.join(specs)}}}",
            r"\hline",
            headings,
            r"\hline",
            *(_latex_row(row, specs) for row in page),
            r"\hline",
            r"\end{tabular}\par}",
        ]
    lines += [rf"\smallskip{{\footnotesize {escape_latex(note)}\par}}" for note in _footnotes(grid)]
    return "\n".join([*lines, r"\end{flushleft}"])


def _latex_size(grid: Grid, natural: list[int]) -> tuple[str, list[int]]:
    """The largest type in which the table fits the line, and the columns' widths in it."""
    gaps = _LATEX_GAP * len(natural)
    for line_width, size in _LATEX_SIZES:
        widths = fit_widths(grid.columns, natural, line_width - gaps)
        if sum(widths) + gaps <= line_width:
            return size, widths
    return r"\tiny", widths


def _latex_pages(grid: Grid, widths: list[int]) -> list[list[tuple[str, ...]]]:
    pages: list[list[tuple[str, ...]]] = [[]]
    used = 0
    for row in grid.rows():
        if used >= _LATEX_LINES_A_PAGE:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += max(1 + len(t.strip()) // (w + 1) for t, w in zip(row, widths, strict=True))
    return pages


def _latex_row(texts: Iterable[str], specs: list[str]) -> str:
    cells = [_latex_cell(text, spec) for text, spec in zip(texts, specs, strict=True)]
    # \raggedright takes over \\, so a wrapped last column needs the long name.
    return " & ".join(cells) + (r" \tabularnewline" if specs[-1].startswith("p") else r" \\")


def _latex_cell(text: str, spec: str) -> str:
    escaped = escape_latex(text.strip())
    if spec == "r":
        return _NEGATIVE_NUMBER.sub(r"$\g<0>$", escaped)
    return escaped if spec == "l" else rf"\raggedright {escaped}"
