"""Fits paragraphs and tables to a terminal. Its own characters are all ASCII."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from bbh_robust.reporting.table import Marked, Table
from bbh_robust.reporting.text import one_line

BOLD, FAINT, RED, GREEN, YELLOW = "1", "2", "1;31", "1;32", "33"

_NARROWEST_TERMINAL = 40
_NARROWEST_LABEL = 20
_LONGEST_HEADER_WORD = 9
_WORDS = re.compile(r"@?[^\s_/@-]*[_/-]?\s*")  # A line may break after a separator, or before a rate.


@dataclass(frozen=True)
class _Column:
    header: list[str]
    cells: Sequence[str]
    width: int


class Screen:
    def __init__(self, color: bool, width: int) -> None:
        self._color = color
        self._width = max(width, _NARROWEST_TERMINAL)

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._color and style else text

    def paragraph(self, text: str, style: str = "", indent: str = "") -> str:
        lines = textwrap.wrap(one_line(text), self._width, subsequent_indent=indent, break_on_hyphens=False)
        return "\n".join(self.paint(part, style) for line in lines for part in chop_cells(line, self._width))

    def table(self, table: Table) -> str:
        """Short of room, gaps narrow first, then long headers and labels give way, and at last the table is split."""
        cells = [[type(cell)(one_line(cell)) for cell in column] for column in zip(*table.rows, strict=True)]
        labels = [_column(*pair) for pair in zip(table.header[: table.labels], cells, strict=False)]
        figures = list(zip(table.header, cells, strict=True))[table.labels :]
        columns = [_column(*pair) for pair in figures]
        if _span(labels + columns, 1) > self._width:
            columns = [_column(*pair, tight=True) for pair in figures]
        # Names with spaces are phrases, which read as well on two lines. Other names are worth a split table.
        phrases = any(" " in cell for cell in labels[0].cells[: len(table.rows) - table.totals])
        room = self._width - _span(labels[1:] + columns, 2) - 2
        most = room if phrases and room >= _NARROWEST_LABEL else self._width // 2 // len(labels)
        labels[0] = _Column(labels[0].header, labels[0].cells, min(labels[0].width, most))
        blocks = ["\n".join(self._lines(table, labels, group)) for group in self._groups(labels, columns)]
        parts = self.paragraph(table.title, BOLD), "\n\n".join(blocks), self.paragraph(table.note, FAINT)
        return "\n".join(filter(None, parts))

    def _groups(self, labels: list[_Column], columns: Sequence[_Column]) -> list[list[_Column]]:
        groups: list[list[_Column]] = []
        for column in columns:
            if groups and _span([*labels, *groups[-1], column], 1) <= self._width:
                groups[-1].append(column)
            else:
                groups.append([column])
        return groups

    def _lines(self, table: Table, labels: list[_Column], figures: list[_Column]) -> Iterator[str]:
        columns = labels + figures
        gap = 2 if _span(columns, 2) <= self._width else 1
        rule = self.paint("-" * min(_span(columns, gap), self._width), FAINT)

        def line(texts: Sequence[str]) -> str:
            placed = enumerate(zip(texts, columns, strict=True))
            return (" " * gap).join(self._cell(text, column, place < len(labels)) for place, (text, column) in placed)

        height = max(len(column.header) for column in columns)
        for header in zip(*([""] * (height - len(column.header)) + column.header for column in columns), strict=True):
            yield line(header).rstrip()
        yield rule
        for row in range(len(table.rows)):
            if row and row == len(table.rows) - table.totals:
                yield rule
            stacks = [_wrapped(column.cells[row], column.width) for column in columns]
            yield from (line(texts).rstrip() for texts in zip_longest(*stacks, fillvalue=""))

    def _cell(self, text: str, column: _Column, label: bool) -> str:
        painted = self.paint(text, YELLOW if isinstance(text, Marked) else "")
        if label:
            return painted + " " * (column.width - cell_len(text))
        # Marks hang to the right of the figures, so that their decimal points line up.
        hang = " " * (_is_marked(column.cells) and not text.endswith(("*", "~")) and cell_len(text) < column.width)
        return " " * (column.width - cell_len(text + hang)) + painted + hang


def _column(header: str, cells: Sequence[str], tight: bool = False) -> _Column:
    widest = max(cell_len(cell.rstrip("*~")) for cell in cells) + _is_marked(cells)
    words = [word for word in _WORDS.findall(one_line(header)) if word]
    if tight:
        words = [_shortened(word, widest) for word in words]
    width = max(widest, *(min(cell_len(word.rstrip()), _NARROWEST_LABEL) for word in words), 1)
    return _Column(_wrapped("".join(words), width), cells, width)


def _shortened(word: str, room: int) -> str:
    word = word.replace("_", " ")
    return word[:6] + ". " if len(word.rstrip()) > max(room, _LONGEST_HEADER_WORD) else word


def _wrapped(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    lines = [""]
    for word in re.findall(r"\S+\s*", text):
        for piece in [word] if cell_len(word.rstrip()) <= width else _WORDS.findall(word):
            if lines[-1] and cell_len((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [part for line in lines for part in chop_cells(line.rstrip(), width)] or [""]


def _is_marked(cells: Sequence[str]) -> bool:
    return any(cell.endswith(("*", "~")) for cell in cells)


def _span(columns: Sequence[_Column], gap: int) -> int:
    return sum(column.width + gap for column in columns) - gap
