"""Sets tables in LaTeX with booktabs alone. A table that is too long for a page is split into several."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil

from bbh_robust.reporting.export.latex_text import as_printed, latex_text
from bbh_robust.reporting.table import Table
from bbh_robust.reporting.wording import MISSING

_OPENING = r"% Made by bbh-robust. Put \usepackage{booktabs} in the preamble, and \input this file."
_ESTIMATE = re.compile(r"(\S+?)(\*?) (\[.*\])")

# The smallest usual page is that of the article class. Widths are in em, so that they hold at any size of type.
_PAGE_WIDTH, _PAGE_LINES = 39, 44
_LETTER_WIDTH, _FIGURE_WIDTH, _GAP_WIDTH = 0.53, 0.44, 1.1
_LINE = int(_PAGE_WIDTH / _LETTER_WIDTH)  # In characters.
_FLOATS_AT_ONCE = 16  # LaTeX fails when too many of them are waiting for a page.

Row = Sequence[str]


def render_latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """The notes go under the first table. If they would crowd it off its page, they are set as running text."""
    if not tables:
        return f"{_OPENING}\n{_paragraphs(['No reply was scored.', *notes])}\n"
    if _lines(" ".join(notes), _LINE) > _PAGE_LINES // 2:
        text = f"{{\\footnotesize\\raggedright {_paragraphs([' '.join(['Notes on the tables.', *notes])])}\\par}}"
        return f"{render_latex(tables, ['The notes in the text say how this table was made.'])}\n{text}\n"
    floats = list(_Setter(tables[0], notes).floats())
    for table in tables[1:]:
        floats += _Setter(table, ["The notes under the first of these tables hold here too."]).floats()
    for place in range(_FLOATS_AT_ONCE, len(floats), _FLOATS_AT_ONCE):
        floats[place] = "\\clearpage\n" + floats[place]
    return "\n\n".join([_OPENING, *floats]) + "\n"


class _Setter:
    """With two columns of labels, the first becomes a heading over the rows that share it."""

    def __init__(self, table: Table, notes: Sequence[str]) -> None:
        self._table, self._notes = table, [table.note, " ".join(notes)]
        self._label = table.labels - 1  # The column that names each row.
        columns = list(zip(table.header, *table.rows, strict=True))
        figures = columns[table.labels :]
        self._has_interval = [any(map(_ESTIMATE.fullmatch, column)) for column in figures]
        self._figures_width = sum(
            max(_LETTER_WIDTH * len(name), _FIGURE_WIDTH * max(map(len, cells))) + _GAP_WIDTH
            for name, *cells in figures
        )
        self._room = int((_PAGE_WIDTH - self._figures_width) / _LETTER_WIDTH)  # For a label, in characters.
        longest = [max(len(as_printed(label)) for label in column) for column in columns[: table.labels]]
        self._wraps = longest[-1] > self._room or longest[0] > longest[-1] + self._figures_width / _LETTER_WIDTH

    def floats(self) -> Iterator[str]:
        """`table*` spans both columns of a page that has two, and is a plain table elsewhere."""
        for number, rows in enumerate(self._pages()):
            caption = latex_text(self._table.title, _LINE)
            opening = [r"\begin{table*}[tp]", r"\centering"]
            if number:
                opening += [r"\addtocounter{table}{-1}", rf"\caption[]{{{caption} (Continued.)}}"]
            else:
                opening.append(rf"\caption{{{caption}}}")
            notes = [] if number else [rf"\par\smallskip\raggedright {_paragraphs(self._notes)}"]
            size = r"\smallskip\footnotesize\setlength{\tabcolsep}{0.5em}"
            yield "\n".join([*opening, size, *self._tabular(rows), *notes, r"\end{table*}"])

    def _pages(self) -> list[list[Row]]:
        """An arm's rows stay together, unless they are too many for any page."""
        pages: list[list[Row]] = [[]]
        free: float = _PAGE_LINES - sum(_lines(note, _LINE) for note in self._notes)
        for heading, members in groupby(self._table.rows, self._heading):
            rows, heading_lines = list(members), _lines(heading, _LINE) + 0.5 if heading else 0
            heights = [_lines(row[self._label], self._room) for row in rows]
            if pages[-1] and free < heading_lines + sum(heights) <= _PAGE_LINES:
                free = 0
            free -= heading_lines
            for row, height in zip(rows, heights, strict=True):
                if pages[-1] and height > free:
                    pages.append([])
                    free = _PAGE_LINES - heading_lines
                pages[-1].append(row)
                free -= height
        return pages

    def _heading(self, row: Row) -> str:
        return row[0] if self._label else ""

    def _tabular(self, rows: Sequence[Row]) -> Iterator[str]:
        first = rf"p{{\dimexpr\linewidth-{self._figures_width:.1f}em\relax}}" if self._wraps else "l"
        others = "".join(r"r@{\hspace{0.7em}}l" if has else "r" for has in self._has_interval)
        yield rf"\begin{{tabular}}{{@{{}}{first}{others}@{{}}}}"
        yield r"\toprule"
        yield self._line(self._table.header, is_header=True)
        for heading, members in groupby(rows, self._heading):
            yield r"\midrule"
            if heading:
                span, kind = 1 + len(self._has_interval) + sum(self._has_interval), r"p{0.95\linewidth}"
                name = rf"\raggedright\textbf{{{latex_text(heading, _LINE - 10)}}}"
                yield rf"\multicolumn{{{span}}}{{@{{}}{kind if self._wraps else 'l'}@{{}}}}{{{name}}} \\"
            yield from map(self._line, members)
        yield r"\bottomrule"
        yield r"\end{tabular}"

    def _line(self, row: Row, *, is_header: bool = False) -> str:
        label = latex_text(row[self._label], self._room)
        cells = [rf"\raggedright\hangindent=1em {label}" if self._wraps else label]
        for text, has_interval in zip(row[self._table.labels :], self._has_interval, strict=True):
            if estimate := _ESTIMATE.fullmatch(text):
                value, star, interval = estimate.groups()
                cells += [_figure(value) + (r"\rlap{$^{*}$}" if star else ""), _figure(interval)]
            elif has_interval and is_header:
                cells.append(rf"\multicolumn{{2}}{{c}}{{{latex_text(text, _LINE)}}}")
            else:
                cells += [latex_text(text, _LINE) if is_header else _figure(text), *([""] if has_interval else [])]
        return " & ".join(cells) + r" \\"


def _figure(text: str) -> str:
    return "--" if text == MISSING else text.replace("-", "$-$")


def _paragraphs(texts: Sequence[str]) -> str:
    return "\n\\par ".join(latex_text(text, _LINE // 2) for text in texts if text)


def _lines(text: str, room: int) -> int:
    """A line is seldom full, since it ends between words."""
    length = len(as_printed(text))
    return 1 if length <= room else ceil(length / (0.85 * room))
