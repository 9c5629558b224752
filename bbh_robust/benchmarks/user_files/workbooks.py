"""Reads Excel workbooks, giving each cell back as it was typed."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from bbh_robust.benchmarks.user_files.columns import Entry
from bbh_robust.benchmarks.user_files.limits import MAX_WORKBOOK_TAGS
from bbh_robust.benchmarks.user_files.tables import Table
from bbh_robust.core.errors import UsageError, unknown
from bbh_robust.core.textfiles import MAX_FILE_BYTES, read_bytes
from bbh_robust.settings.options import FileOptions

_UNREADABLE = "\0"  # Marks a cell's text as an error message. No real cell has it, since XML cannot hold it.
_PLAIN_DIGITS = re.compile(r"(?P<whole>0+)(?:\.(?P<places>0+))?")
_FORMULA_TAG = re.compile(rb"<(?:\w{1,9}:)?f[ >]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_workbook(path: Path, options: FileOptions, notices: list[str]) -> Iterator[Entry]:
    """The chosen sheet, or each visible one that has a header. Several sheets are several tasks."""
    with _library_errors(path):
        tables = _tables(path, options, notices)
    usable = {title: table for title, table in tables.items() if table.columns.is_header}
    if not tables:
        raise UsageError(f"{path.name} has no visible sheet with anything in it. Check the file, or name a --sheet.")
    for title, table in (usable or tables).items():
        for entry in table.entries(title if len(usable) > 1 else path.stem, notices):
            for cell in (cell for cells in entry.values.values() for cell in cells if cell):
                if cell.startswith(_UNREADABLE):
                    raise UsageError(f"{entry.place}: {cell.removeprefix(_UNREADABLE)}")
            yield entry
    for title in tables:
        if title not in usable:
            notices.append(f"{tables[title].source} was not read: it has no question and answer columns.")


def _tables(path: Path, options: FileOptions, notices: list[str]) -> dict[str, Table]:
    content = read_bytes(path)
    has_formulas = _inspect_archive(content, path)
    values = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    formulas = load_workbook(io.BytesIO(content), read_only=True, keep_links=False) if has_formulas else None
    sheets = values.worksheets
    if options.sheet is not None:
        sheets = [sheet for sheet in sheets if sheet.title.casefold() == options.sheet.casefold()]
        if not sheets:
            raise unknown(f"sheet in {path.name} named", options.sheet, values.sheetnames)
    tables = {}
    for sheet in sheets:
        source = f"{path.name}, sheet {sheet.title!r}"
        if sheet.sheet_state != "visible" and options.sheet is None:
            notices.append(f"{source} was not read: it is hidden.")
            continue
        table = Table(source, _rows(sheet, formulas and formulas[sheet.title], path), options.column)
        if table.header.cells:
            tables[sheet.title] = table
    return tables


def _inspect_archive(content: bytes, path: Path) -> bool:
    """Refuse a workbook that is over the limits, before it is parsed. Returns whether it has any formulas."""
    tags, has_formulas = 0, False
    with ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
            raise UsageError(f"{path.name} unpacks to over the limit of {MAX_FILE_BYTES // 10**6} MB. Save it as CSV.")
        for part in archive.infolist():
            with archive.open(part) as file:
                xml = file.read(part.file_size)
            tags += xml.count(b"<") - xml.count(b"</")
            has_formulas = has_formulas or bool(_FORMULA_TAG.search(xml))
            if b"<!ENTITY" in xml:
                raise ValueError("it declares XML entities")
    if tags > MAX_WORKBOOK_TAGS:
        raise UsageError(f"{path.name} is over the limit of {MAX_WORKBOOK_TAGS:,} XML elements. Save it as CSV.")
    return has_formulas


@contextmanager
def _library_errors(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which we have no use for.
            yield
    except UsageError:
        raise
    except Exception as error:  # A damaged file can make openpyxl raise nearly anything.
        raise UsageError(
            f"{path.name} is not a workbook that can be read ({str(error)[:80]}). "
            "Save it again as .xlsx with no password, or as CSV."
        ) from error


def _rows(values: Any, formulas: Any, path: Path) -> Iterator[Sequence[str]]:
    value_rows, formula_rows = _cell_rows(values), formulas and _cell_rows(formulas)
    while True:
        with _library_errors(path):  # Not around the yield, where it would catch the caller's errors.
            cells = next(value_rows, None)
            if cells is None:
                return
            written = next(formula_rows) if formula_rows else cells
            texts = [_text(cell, source) for cell, source in zip(cells, written, strict=True)]
        yield texts


def _cell_rows(sheet: Any) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # Some programs state a size that is too small, which would hide rows.
    yield from sheet.rows


def _text(cell: Any, source: Any) -> str:
    """`source` is the same cell, with its formula in place of the result."""
    value = cell.value
    if value is None:
        uncomputed = source.data_type == "f" and cell.data_type == "n"
        return f"{_UNREADABLE}a formula has no saved result. Open the workbook and save it." if uncomputed else ""
    if cell.data_type == "e":
        return f"{_UNREADABLE}a cell holds the error {value}. Mend it."
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", unescape(value)).replace("\r\n", "\n").replace("\0", "")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number_text(value, cell.number_format)
    return _time_text(value, cell.number_format.replace("\\", "").removesuffix(";@").lower())


def _number_text(value: float, number_format: str) -> str:
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")  # All the digits that Excel keeps.
    if number_format.endswith("%"):
        return f"{(number * 100).normalize():f}%"
    if "?/" in number_format:
        return f"{_UNREADABLE}a fraction was saved as {number:f}. Format the column as Text, and type it again."
    if digits := _PLAIN_DIGITS.fullmatch(number_format):  # 000 shows 7 as 007, and 0.00 shows 2.5 as 2.50.
        whole, _, places = f"{abs(number):f}".partition(".")
        whole, places = whole.zfill(len(digits["whole"])), places.ljust(len(digits["places"] or ""), "0")
        sign = "-" if number < 0 else ""
        return f"{sign}{whole}.{places}" if places else sign + whole
    return f"{number:f}"


def _time_text(value: object, number_format: str) -> str:
    """Excel turns 1/2 and 1-2 into dates, and what was typed is lost. Only a format that reads one way will do."""
    if isinstance(value, datetime.date) and number_format.startswith("yyyy-mm-dd"):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.time) and re.fullmatch("hh?:mm(:ss)?", number_format):
        text = value.isoformat("seconds" if number_format.endswith("s") else "minutes")
        return text if number_format.startswith("hh") else text.removeprefix("0")
    return (
        f"{_UNREADABLE}a cell was saved as the date or time {value}, so how it was typed is lost. "
        "Format the column as Text and type it again, or save the sheet as CSV."
    )
