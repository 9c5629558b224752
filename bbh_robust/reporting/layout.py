"""Fits paragraphs and tables to a terminal. Its own characters are all ASCII."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from bbh_robust.reporting.table import Marked, Table
from bbh_robust.reporting.wording import one_line

BOLD, FAINT, RED, GREEN, YELLOW = "1", "2", "1;31", "1;32", "33"

_NARROWEST_TERMINAL = 40
_NARROWEST_LABEL = 20
_LONGEST_HEADER_WORD = 9
_MARKS = ("*", "~")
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
        """If the table is too wide, its headers are wrapped, then its labels, and as a last resort it is split."""
        cells = [[type(cell)(one_line(cell)) for cell in column] for column in zip(*table.rows, strict=True)]
        headers = [one_line(header) for header in table.header]
        fits = (_whole_header, 2), (_two_line_header, 1), (_wrapped_header, 1), (_shortened_header, 1)
        for fit, gap in fits:
            columns = [fit(header, column) for header, column in zip(headers, cells, strict=True)]
            if _span(columns, gap) <= self._width:
                break
        labels, columns = columns[: table.labels], columns[table.labels :]
        # A label with spaces may be wrapped. Other labels keep up to half the width, even if that splits the table.
        phrases = any(" " in cell for cell in labels[0].cells[: len(table.rows) - table.totals])
        room = self._width - _span(labels[1:] + columns, 1) - 1
        most = room if phrases and room >= _NARROWEST_LABEL else max(room, self._width // 2 // len(labels))
        labels = [_narrowed(label, most) for label in labels]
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
            yield self.paint(line(header).rstrip(), "" if table.title else BOLD)
        if table.title:  # Only a table that is meant to be short has none.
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
        lacks_mark = _is_marked(column.cells) and not text.endswith(_MARKS)
        hang = " " if lacks_mark and cell_len(text) < column.width else ""
        return " " * (column.width - cell_len(text + hang)) + painted + hang


def _whole_header(header: str, cells: Sequence[str]) -> _Column:
    return _Column([header], cells, max(_widest(cells), cell_len(header) + _is_marked(cells)))


def _two_line_header(header: str, cells: Sequence[str]) -> _Column:
    width = _wrapped_header(header, cells).width
    while len(_wrapped(header, width)) > 2:
        width += 1
    return _Column(_wrapped(header, width), cells, width)


def _wrapped_header(header: str, cells: Sequence[str]) -> _Column:
    longest_word = max(cell_len(word.rstrip()) for word in _WORDS.findall(header))
    width = max(_widest(cells), min(longest_word, _NARROWEST_LABEL), 1)
    return _Column(_wrapped(header, width), cells, width)


def _shortened_header(header: str, cells: Sequence[str]) -> _Column:
    room = max(_widest(cells), _LONGEST_HEADER_WORD)
    words = _WORDS.findall(header.replace("_", " "))
    return _wrapped_header("".join(f"{word[:6]}. " if len(word.rstrip()) > room else word for word in words), cells)


def _narrowed(column: _Column, most: int) -> _Column:
    width = min(column.width, most)
    return _Column([part for line in column.header for part in _wrapped(line, width)], column.cells, width)


def _widest(cells: Sequence[str]) -> int:
    return max(cell_len(cell[:-1] if cell.endswith(_MARKS) else cell) for cell in cells) + _is_marked(cells)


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
    return any(cell.endswith(_MARKS) for cell in cells)


def _span(columns: Sequence[_Column], gap: int) -> int:
    return sum(column.width + gap for column in columns) - gap
