"""baseline.json: as much of the run that `--baseline` named as the gate needs.

With it, the gate gives the same verdict wherever and whenever the folder is opened.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from bbh_robust.core.files import write_text
from bbh_robust.core.records import Verdict
from bbh_robust.runs.info import RunInfo
from bbh_robust.runs.manifest import info_fields, read_info, stored_fields

_FILE = "baseline.json"
_COLUMNS = ("model", "task", "index", "perturbation", "rate", "number", "correct")
_Row = tuple[str, str, int, str, float | None, int, bool | None]


class Baseline(NamedTuple):
    info: RunInfo
    verdicts: Sequence[Verdict]  # One for each variant.


def write_baseline(folder: Path, baseline: Baseline | None) -> None:
    if baseline is None:
        return
    rows = [[getattr(verdict, column) for column in _COLUMNS] for verdict in baseline.verdicts]
    write_text(folder / _FILE, json.dumps(info_fields(baseline.info) | {"columns": _COLUMNS, "rows": rows}) + "\n")


def read_baseline(folder: Path) -> Baseline | None:
    if not (folder / _FILE).is_file():
        return None
    with stored_fields(folder / _FILE) as content:
        return Baseline(
            read_info(content), list(map(_verdict, TypeAdapter(list[_Row]).validate_python(content["rows"])))
        )


def _verdict(row: _Row) -> Verdict:
    """The gate reads only whether an answer was correct, so the answers themselves are not kept."""
    model, task, index, perturbation, rate, number, correct = row
    return Verdict(model, task, index, perturbation, rate, number, 0, None, None, None, correct, correct, None, {}, 0)
