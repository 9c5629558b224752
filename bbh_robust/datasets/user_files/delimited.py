"""Reads CSV and TSV files."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from pathlib import Path

from bbh_robust.datasets.user_files.columns import REQUIRED_ROLES, Entry
from bbh_robust.datasets.user_files.limits import MAX_LINE
from bbh_robust.datasets.user_files.tables import Row, Table
from bbh_robust.errors import UsageError
from bbh_robust.textfiles import read_text

_DELIMITERS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(?P<delimiter>[^\s"]|\t)"?[,;\t ]*\n', re.IGNORECASE)
_LINE = re.compile(r".+\n?|\n")


class _QuoteError(UsageError):
    """Quotes that CSV's rules cannot explain."""


def read_delimited(path: Path, named: Mapping[str, str], notices: list[str]) -> Iterator[Entry]:
    # The module's own limit, which holds for the whole process, is below ours.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    text = read_text(path)
    delimiters = _DELIMITERS
    if declared := _SEPARATOR_LINE.match(text):
        text, delimiters = text[declared.end() :], declared["delimiter"]
    table = _find_table(text, delimiters, path.name, named)
    table.rows = _aligned(table.rows, table)
    yield from table.entries(path.stem, notices)


def _find_table(text: str, delimiters: str, source: str, named: Mapping[str, str]) -> Table:
    """The delimiter is the one under which the file has a header. Counting them would be misled by prose."""
    tables, errors = [], []
    for delimiter in delimiters:
        try:
            quoted = delimiter != "\t" or _keeps_to_quoting(text, source)
            tables.append(Table(source, _rows(text, delimiter, source, quoted), named))
        except _QuoteError as error:
            errors.append(error)
        if tables and tables[-1].columns.is_header:
            return tables[-1]
    widest = max(tables, key=lambda table: len(table.header.cells), default=None)
    if widest is None or (errors and len(widest.header.cells) < 2):
        raise errors[0]
    return widest


def _keeps_to_quoting(text: str, source: str) -> bool:
    """Spreadsheets quote the cells of a TSV file. Other programs do not, and then a quote is just a character."""
    try:
        if '"' in text:
            deque(Table(source, _rows(text, "\t", source, quoted=True), {}).rows, maxlen=0)
    except _QuoteError:
        return False
    return True


def _rows(text: str, delimiter: str, source: str, quoted: bool) -> Iterator[list[str]]:
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(_lines(text, source), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield cells
            number += 1
    except csv.Error as error:
        cause = f"a cell is over {MAX_LINE:,} characters long, or " if "limit" in str(error) else ""
        raise _QuoteError(
            f'{source}, row {number}: {cause}a quote is not closed where its cell ends. Inside quotes, write " as "".'
        ) from error


def _lines(text: str, source: str) -> Iterator[str]:
    for number, line in enumerate(_LINE.finditer(text), 1):
        if line.end() - line.start() > MAX_LINE:
            raise UsageError(f"{source}, line {number}: over the limit of {MAX_LINE:,} characters. Shorten it.")
        yield line[0]


def _aligned(rows: Iterator[Row], table: Table) -> Iterator[Row]:
    """Refuse a row whose cells a bare delimiter has shifted: part of its question would pass for the answer."""
    header = table.header.cells
    named = max((position + 1 for position, name in enumerate(header) if name.strip()), default=0)
    # A shift pushes the last column out. If that is never blank, any shift leaves text outside.
    shift_always_shows = any(named - 1 in table.columns.positions[role] for role in REQUIRED_ROLES)
    widths: Counter[int] = Counter()
    widest = table.header
    for row in rows:
        if "".join(row.cells[len(header) :]).strip():
            raise _shifted(row, table)
        widths[len(row.cells)] += 1
        widest = row if len(row.cells) > len(widest.cells) else widest
        yield row
    if widest is not table.header and len(widths) > 1 and not shift_always_shows:
        raise _shifted(widest, table)


def _shifted(row: Row, table: Table) -> UsageError:
    return UsageError(
        f"{table.place(row)}: {len(row.cells)} cells under a header of {len(table.header.cells)}. "
        "Put quotes round a cell that holds the separator."
    )
