"""Reads JSON and JSON Lines files."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from bbh_robust.benchmarks.user_files.columns import Columns, Entry
from bbh_robust.core.errors import UsageError
from bbh_robust.core.textfiles import json_records


class JsonNumber(str):
    """A number as it was typed: 2.50 stays 2.50."""


def read_json(path: Path, named: Mapping[str, str], notices: list[str]) -> Iterator[Entry]:
    @lru_cache(maxsize=64)
    def columns_of(keys: tuple[str, ...]) -> Columns:
        return Columns(keys, named)

    checked = None
    for line, value in json_records(path, parse_number=JsonNumber):
        is_case = isinstance(value, dict) and columns_of(tuple(value)).is_header
        listed = None if is_case else _list_in(value, f"{path.name}, line {line}")
        if listed == []:
            raise UsageError(f"{path.name}, line {line}: the list has no questions. Add an object for each.")
        for number, item in enumerate([value] if listed is None else listed, 1):
            place = f"{path.name}, line {line}" if listed is None else f"{path.name}, item {number}"
            if not isinstance(item, dict):
                raise UsageError(f'{place}: not an object. Write each case as {{"input": "...", "target": "..."}}.')
            columns = columns_of(tuple(item))
            if columns is not checked:
                columns.check(place)
                notices += [notice for notice in columns.notices(path.name) if notice not in notices]
                checked = columns
            yield Entry(place, path.stem, columns.pick(list(item.values())))


def _list_in(value: Any, place: str) -> list[Any] | None:
    """The cases in a list, or in an object that has one list of them, such as BBH's "examples"."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    lists = [key for key, held in value.items() if isinstance(held, list) and held and isinstance(held[0], dict)]
    if len(lists) > 1 and "examples" not in lists:
        raise UsageError(f"{place}: both {lists[0]!r} and {lists[1]!r} could hold the cases. Name one 'examples'.")
    cases = value.get("examples", value[lists[0]] if lists else None)
    return cases if isinstance(cases, list) else None
