"""Reads CSV and TSV files."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from bbh_robust.benchmarks.user_files.columns import REQUIRED_ROLES, Entry
from bbh_robust.benchmarks.user_files.limits import MAX_LINE, MAX_ROWS
from bbh_robust.benchmarks.user_files.tables import Row, Table
from bbh_robust.core.errors import UsageError
from bbh_robust.core.textfiles import read_text

_DELIMITERS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(?P<delimiter>[^\s"]|\t)"?[,;\t ]*\n', re.IGNORECASE)
_LINE = re.compile(r".+\n?|\n")


class _Misquoted(list[str]):
    """Stands for a row whose quotes break CSV's rules. That is harmless in a title, and an error in the table."""


def read_delimited(path: Path, named: Mapping[str, str], notices: list[str]) -> Iterator[Entry]:
    # The module's own limit, which holds for the whole process, is below ours.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    text = read_text(path)
    if not text or text.isspace():
        return
    delimiters = _DELIMITERS
    if declared := _SEPARATOR_LINE.match(text):
        text, delimiters = text[declared.end() :], declared["delimiter"]
    table = _find_table(text, delimiters, path.name, named)
    table.rows = _aligned(table.rows, table)
    yield from table.entries(path.stem, notices)


def _find_table(text: str, delimiters: str, source: str, named: Mapping[str, str]) -> Table:
    """The delimiter is the one under which the file has a header. Counting them would be misled by prose."""
    tables = []
    for delimiter in delimiters:
        tables.append(Table(source, _rows(text, delimiter, source), named))
        if tables[-1].columns.is_header:
            return tables[-1]
    return max(tables, key=lambda table: len(table.header.cells))


def _rows(text: str, delimiter: str, source: str, *, quoted: bool | None = None) -> Iterator[list[str]]:
    if quoted is None:  # Spreadsheets quote a TSV file's cells. Other programs do not, and quotes are then text.
        rows = islice(_rows(text, delimiter, source, quoted=True), MAX_ROWS)
        quoted = delimiter != "\t" or '"' not in text or not any(isinstance(row, _Misquoted) for row in rows)
    reader = csv.reader(
        _lines(text, source),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    while True:
        try:
            yield from reader
            return
        except csv.Error:
            yield _Misquoted(['"'])


def _lines(text: str, source: str) -> Iterator[str]:
    for number, line in enumerate(_LINE.finditer(text), 1):
        if line.end() - line.start() > MAX_LINE:
            raise UsageError(f"{source}, line {number}: over the limit of {MAX_LINE:,} characters. Shorten it.")
        yield line[0]


def _aligned(rows: Iterator[Row], table: Table) -> Iterator[Row]:
    """Refuse a row whose cells a bare delimiter has shifted: part of its question would pass for the answer."""
    width = max((position + 1 for position, name in enumerate(table.header.cells) if name.strip()), default=0)
    # A shift pushes the last column past the header. If that column is never blank, every shift can be seen.
    shift_always_shows = any(width - 1 in table.columns.positions[role] for role in REQUIRED_ROLES)
    lengths = set()
    longest = table.header
    for row in rows:
        if isinstance(row.cells, _Misquoted):
            raise UsageError(
                f'{table.place(row)}: a quote is not closed where its cell ends. In quotes, write " as "".'
            )
        if "".join(row.cells[width:]).strip():
            raise _shifted(row, table, width)
        lengths.add(len(row.cells))
        longest = row if len(row.cells) > len(longest.cells) else longest
        yield row
    if longest is not table.header and len(lengths) > 1 and not shift_always_shows:
        raise _shifted(longest, table, width)


def _shifted(row: Row, table: Table, width: int) -> UsageError:
    return UsageError(
        f"{table.place(row)}: {len(row.cells)} cells under a header of {width}. "
        "Put quotes round a cell that holds the separator, and give every column a name."
    )
