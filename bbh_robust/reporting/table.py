"""A table of finished text, which the terminal, Markdown and the page each draw in their own way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bbh_robust.reporting.wording import MISSING

Row = TypeVar("Row")

NOT_APPLICABLE = "n/a"


class Marked(str):
    """A cell that should catch the eye. Its text says why, so that nothing rests on colour."""

    __slots__ = ()


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1  # How many leading columns name the row. The rest hold figures.
    totals: int = 0  # How many of the last rows sum up the others.

    def __hash__(self) -> int:
        return hash((self.title, *self.header, len(self.rows)))


def tabulate(
    title: str, rows: Iterable[Row], columns: Mapping[str, Callable[[Row], str]], note: str = "", labels: int = 1
) -> list[Table]:
    """The table without the columns that have nothing in them, or no table if none has."""
    rows = list(rows)
    cells = {name: [column(row) for row in rows] for name, column in columns.items()}
    kept = [name for place, name in enumerate(cells) if place < labels or set(cells[name]) - {MISSING}]
    if len(kept) == labels:
        return []
    return [Table(title, kept, list(zip(*(cells[name] for name in kept), strict=True)), note, labels)]


def transposed(table: Table, corner: str) -> Table:
    """With its rows as columns. `corner` heads the new labels."""
    header, *rows = zip(table.header, *table.rows, strict=True)
    return Table(table.title, [corner, *header[1:]], rows, table.note)


def starred(text: str, significant: bool) -> str:
    return Marked(text + "*") if significant else text
