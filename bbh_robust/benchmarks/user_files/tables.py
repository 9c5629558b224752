"""Turns the rows of a table into entries, whatever kind of file they come from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from bbh_robust.benchmarks.user_files.columns import REQUIRED_ROLES, Columns, Entry
from bbh_robust.benchmarks.user_files.limits import HEADER_SEARCH_ROWS, MAX_CELLS, MAX_ROWS
from bbh_robust.core.errors import UsageError


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it.
    cells: Sequence[str]


class Table:
    """Rows under a header, which may have a title above it."""

    def __init__(self, source: str, rows: Iterable[Sequence[str]], named: Mapping[str, str]) -> None:
        self.source = source
        self.rows = _filled(rows, source)
        self._above: list[Row] = []
        for row in islice(self.rows, HEADER_SEARCH_ROWS):
            if (columns := Columns(row.cells, named)).is_header:
                self.header, self.columns = row, columns
                return
            self._above.append(row)
        # The fullest row stands in for the header, so that the error can list what may have been meant.
        self.header = max(self._above, key=lambda row: sum(map(bool, row.cells)), default=Row(1, ()))
        self.columns = Columns(self.header.cells, named)

    def entries(self, default_task: str, notices: list[str]) -> Iterator[Entry]:
        self.columns.check(self.place(self.header))
        notices += self.columns.notices(self.source)
        if skipped := [row for row in self._above if self._could_be_a_case(row)]:
            notices.append(f"{self.place(skipped[0])} is above the header, and was read as a title, not a question.")
        for row in self.rows:
            if not self._repeats_header(row):  # As tables that were pasted together do.
                yield Entry(self.place(row), default_task, self._stripped(row))

    def place(self, row: Row) -> str:
        return f"{self.source}, row {row.number}"

    def _stripped(self, row: Row) -> dict[str, list[str | None]]:
        picked = self.columns.pick(row.cells)
        return {role: [cell and cell.strip() for cell in cells] for role, cells in picked.items()}

    def _could_be_a_case(self, row: Row) -> bool:
        values = self._stripped(row)
        return all(any(values[role]) for role in REQUIRED_ROLES)

    def _repeats_header(self, row: Row) -> bool:
        pairs = zip(chain(row.cells, [""]), self.header.cells, strict=False)
        return all(cell.lstrip("\ufeff") == name for cell, name in pairs)


def _filled(rows: Iterable[Sequence[str]], source: str) -> Iterator[Row]:
    cell_count = 0
    for number, cells in enumerate(rows, 1):
        cell_count += len(cells)
        if number > MAX_ROWS or cell_count > MAX_CELLS:
            limit = f"{MAX_ROWS:,} rows" if number > MAX_ROWS else f"{MAX_CELLS:,} cells"
            raise UsageError(f"{source} is over the limit of {limit}, blank ones included. Delete what is unused.")
        if "".join(cells).strip():
            yield Row(number, cells)
