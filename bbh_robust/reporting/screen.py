"""Fits paragraphs and tables to a terminal. Its own characters are all ASCII.

Text reaches rich only as `Text`, so none of it is ever read as markup or as an emoji code.
"""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from rich import table as rich_table
from rich.box import Box
from rich.cells import cell_len, chop_cells
from rich.color import ColorSystem
from rich.console import Console
from rich.padding import Padding
from rich.style import Style
from rich.text import Text

from bbh_robust.reporting.short_names import shortener
from bbh_robust.reporting.table import Marked, Table
from bbh_robust.reporting.wording import one_line

BOLD, FAINT, RED, GREEN, YELLOW = "bold", "dim", "bold red", "bold green", "yellow"

_NARROWEST_TERMINAL = 40
_NARROWEST_LABEL = 16
_INDENT = "  "
_MARKS = ("*", "~")
_RULES = Box("    \n    \n----\n    \n----\n----\n    \n    \n", ascii=True)  # Under the header and above the totals.
_TRAILING_SPACE = re.compile(r" +(?=(\x1b\[[\d;]*m| )*$)", re.MULTILINE)  # Colour codes may lie within it.
_WORDS = re.compile(r"@?[^\s_/@-]*[_/-]?\s*")  # A header may break after a separator, or before a rate.


class _Squeeze(NamedTuple):
    longest_name: int | None
    longest_header: int  # Of a line of a header. With 0, long words are hyphenated too.
    gap: int


# The ways to lay out a table, from the roomiest to the tightest.
_SQUEEZES = [
    _Squeeze(None, 80, 2),
    _Squeeze(None, 12, 2),
    _Squeeze(None, 6, 1),
    _Squeeze(32, 12, 2),
    _Squeeze(32, 6, 1),
    _Squeeze(24, 6, 1),
]
_LAST_SQUEEZE = _Squeeze(24, 0, 1)
_LONGEST_HEADER_WORD = 9  # In the last squeeze, a longer one is hyphenated.


class _Column(NamedTuple):
    header: str
    cells: Sequence[str]
    width: int
    has_marks: bool


@dataclass(frozen=True)
class Screen:
    color: bool
    width: int
    encoding: str = "utf-8"
    names: tuple[str, ...] = ()  # Of the arms. Tables shorten them where they must.
    longest_name: int | None = None  # In paragraphs.

    def __post_init__(self) -> None:
        object.__setattr__(self, "width", max(self.width, _NARROWEST_TERMINAL))

    def paragraph(self, text: str, style: str = "", indent: str = "") -> str:
        """`indent` goes before every line but the first."""
        wrapped = Text(self._plain(text, self.longest_name)).wrap(_console(self.width), self.width - len(indent))
        return f"\n{indent}".join(self._paint(line.plain.rstrip(), style) for line in wrapped) if text else ""

    def items(self, texts: Iterable[str], style: str = "") -> str:
        """Paragraphs with no blank line between them, each with a hanging indent."""
        return stacked(*(self.paragraph(text, style, _INDENT) for text in texts))

    def unbroken(self, text: str) -> str:
        """For a path or a command, which is no use if it cannot be copied whole."""
        return self._plain(text, None)

    def height(self, text: str) -> int:
        """The lines that it takes up, with those that the terminal itself has to wrap."""
        return sum(len(chop_cells(line.plain, self.width)) or 1 for line in Text.from_ansi(text).split())

    def table(self, table: Table) -> str:
        """If it is too wide, its headers are wrapped, then names are shortened, and as a last resort it is split."""
        for squeeze in (*_SQUEEZES, _LAST_SQUEEZE):
            columns = self._columns(table, squeeze)
            if _span(columns, squeeze.gap) <= self.width:
                parts = [columns]
                break
        else:
            parts = self._split(self._columns(table, _SQUEEZES[-1]), table.labels)
        drawn = spaced(*(self._draw(table, part, squeeze.gap) for part in parts))
        return stacked(self.paragraph(table.title, BOLD), drawn, self.paragraph(table.note, FAINT))

    def _plain(self, text: str, longest_name: int | None) -> str:
        """What the stream cannot encode is escaped here, while its length can still be allowed for."""
        text = shortener(self.names, longest_name)(text) if longest_name else text
        return one_line(text).encode(self.encoding, "backslashreplace").decode(self.encoding)

    def _paint(self, text: str, style: str) -> str:
        return Style.parse(style).render(text, color_system=ColorSystem.STANDARD) if self.color and style else text

    def _columns(self, table: Table, squeeze: _Squeeze) -> list[_Column]:
        columns = []
        for header, *cells in zip(table.header, *table.rows, strict=True):
            cells = [type(cell)(self._plain(cell, squeeze.longest_name)) for cell in cells]
            has_marks = any(cell.endswith(_MARKS) for cell in cells)
            widest = max(cell_len(cell) + _hang(cell, has_marks) for cell in cells)
            lines = _header_lines(self._plain(header, squeeze.longest_name), widest, squeeze.longest_header)
            columns.append(_Column("\n".join(lines), cells, max(1, widest, *map(cell_len, lines)), has_marks))
        return columns

    def _split(self, columns: Sequence[_Column], label_count: int) -> list[list[_Column]]:
        """Labels that are phrases are wrapped. Others keep up to half the width, and head each part of the table."""
        labels, figures = columns[:label_count], columns[label_count:]
        room = (self.width - _span(figures, 1)) // label_count - 1
        may_wrap = room >= _NARROWEST_LABEL and (label_count > 1 or " " in labels[0].cells[0])
        most = room if may_wrap else max(room, self.width // 2 // label_count)
        labels = [label._replace(width=min(label.width, most)) for label in labels]
        parts = [labels]
        for column in figures:
            if len(parts[-1]) > label_count and _span([*parts[-1], column], 1) > self.width:
                parts.append(labels)
            parts[-1] = [*parts[-1], column._replace(width=min(column.width, self.width - _span(labels, 1) - 1))]
        return parts

    def _draw(self, table: Table, columns: Sequence[_Column], gap: int) -> str:
        ruled = bool(table.title)  # Only a table that is meant to be short has no title.
        grid = rich_table.Table(
            box=_RULES if ruled else None,
            show_edge=False,
            pad_edge=False,
            padding=(0, gap - ruled, 0, 0),  # A box has a space of its own between the columns.
            border_style=FAINT,
            header_style="" if ruled else BOLD,
        )
        for place, column in enumerate(columns):
            justify: Literal["left", "right"] = "left" if place < table.labels else "right"
            grid.add_column(Text(column.header), justify=justify, max_width=column.width, overflow="fold")
        for row in range(len(table.rows)):
            ends_the_body = row + 1 == len(table.rows) - table.totals
            cells = (_cell(column, row, place < table.labels) for place, column in enumerate(columns))
            grid.add_row(*cells, end_section=ends_the_body)
        console = _console(self.width, color=self.color)
        with console.capture() as drawn:
            console.print(grid)
        return _TRAILING_SPACE.sub("", drawn.get().rstrip("\n"))


def stacked(*blocks: str) -> str:
    return "\n".join(filter(None, blocks))


def spaced(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


@cache
def _console(width: int, *, color: bool = False) -> Console:
    """It is told everything that rich would otherwise take from the environment."""
    return Console(
        file=io.StringIO(),
        width=width,
        height=1,
        color_system="standard" if color else None,
        no_color=False,
        force_terminal=False,
        force_jupyter=False,
        legacy_windows=False,
    )


def _cell(column: _Column, row: int, is_label: bool) -> Padding:
    text = column.cells[row]
    style = YELLOW if isinstance(text, Marked) else ""
    return Padding(Text(text, style), (0, 0 if is_label else _hang(text, column.has_marks), 0, 0))


def _hang(cell: str, has_marks: bool) -> int:
    """Marks hang to the right of the figures, so that their decimal points line up."""
    return int(has_marks and not cell.endswith(_MARKS))


def _header_lines(header: str, cell_width: int, longest: int) -> list[str]:
    lines = [""]
    for word in _WORDS.findall(header):
        if lines[-1] and cell_len((lines[-1] + word).rstrip()) > max(cell_width, longest):
            lines.append("")
        if not longest and len(word.rstrip()) > max(cell_width, _LONGEST_HEADER_WORD):
            lines[-1:] = [word[: len(word) // 2] + "-", word[len(word) // 2 :]]
        else:
            lines[-1] += word
    return [line.strip() for line in lines if line] or [""]


def _span(columns: Sequence[_Column], gap: int) -> int:
    return sum(column.width + gap for column in columns) - gap
