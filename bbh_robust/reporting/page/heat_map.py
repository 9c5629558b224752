"""The grid of tasks by test types."""

from bisect import bisect
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from bbh_robust.analysis import Result
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import NOT_APPLICABLE, starred
from bbh_robust.reporting.wording import MISSING, counted, number, percent, points, span, tested_drop

_MOST_CELLS = 10_000  # Over all models, to keep the page small however many tasks there are.
_SHADES = (0.02, 0.05, 0.1, 0.2)  # The size of change at which each darker shade begins.
_DARKEST_UNLESS_SIGNIFICANT = 1  # This keeps the noise of small cells from standing out.


class HeatCell(NamedTuple):
    figure: str
    change: str
    shade: str  # A class in figures.css.
    description: str


class HeatRow(NamedTuple):
    task: int | None  # Its place among the tasks; None for the pool.
    cells: Sequence[HeatCell]


class HeatColumn(NamedTuple):
    heading: str
    model: int
    test_type: int


class HeatMap(NamedTuple):
    columns: Sequence[HeatColumn]
    rows: Sequence[HeatRow]
    tasks_left_out: int


def heat_maps(summary: Summary) -> list[HeatMap]:
    """A map for each model. With a single test type there is room for all the models in one."""
    models, test_types = list(enumerate(summary.models)), list(enumerate(summary.test_types))
    if len(test_types) == 1 and len(models) > 1:
        layouts = [[HeatColumn(name, model, 0) for model, name in models]]
    else:
        layouts = [[HeatColumn(name, model, place) for place, name in test_types] for model, _ in models]
    by_interest = dict.fromkeys([*(row.task for row in summary.worst_cells()), *summary.tasks])
    kept = set(islice(by_interest, _MOST_CELLS // (len(models) * len(test_types))))
    tasks: list[tuple[int | None, str | None]] = [(None, None)] if len(summary.tasks) > 1 else []
    tasks += [(place, task) for place, task in enumerate(summary.tasks) if task in kept]
    results = {(row.model, row.test_type, row.task): row for row in summary.results}
    maps = []
    for columns in layouts:
        names = [(summary.models[column.model], summary.test_types[column.test_type]) for column in columns]
        lines = [(place, [results.get((*name, task)) for name in names]) for place, task in tasks]
        rows = [HeatRow(place, [_cell(row) for row in line]) for place, line in lines if any(line)]
        maps.append(HeatMap(columns, rows, len(summary.tasks) - len(kept)))
    return maps


def _cell(row: Result | None) -> HeatCell:
    if row is not None and row.inapplicable:
        return HeatCell(NOT_APPLICABLE, "", "empty", "Applies to no case.")
    if row is None or row.pass_rate is None:
        excluded = f" {number(row.excluded)} excluded for errors." if row and row.excluded else ""
        return HeatCell(MISSING, "", "empty", "No case was scored." + excluded)
    figure = f"{row.pass_rate:.0%}" if row.pass_rate <= 0.99 or row.pass_rate == 1 else percent(row.pass_rate)
    if row.drop is None:
        return HeatCell(figure, "at chance" if row.at_chance else "", "plain", _description(row))
    size = points(abs(row.drop))
    level = bisect(_SHADES, abs(row.drop))
    level = max(level, _DARKEST_UNLESS_SIGNIFICANT + 1) if row.significant else min(level, _DARKEST_UNLESS_SIGNIFICANT)
    arrow, side = ("▼", "drop") if row.drop > 0 else ("▲", "gain")
    change = "0" if size == "0.0" else starred(arrow + size, row.significant)
    return HeatCell(figure, change, f"{side}{level}", _description(row))


def _description(row: Result) -> str:
    parts = [f"Passes {percent(row.pass_rate)} of {counted(row.n, 'case')} ({span(row.pass_rate_ci)})"]
    if row.pairs and row.lacks_targets:
        parts.append(tested_drop(row))
    elif row.pairs:
        parts += [
            tested_drop(row),
            f"{number(row.right_to_wrong)} right to wrong, {number(row.wrong_to_right)} wrong to right",
            f"same answer {percent(row.consistency)}",
        ]
    optional = {
        f"guessing scores {percent(row.chance)}": row.chance and not row.pairs,
        f"drop on repeating {points(row.repeat_drop)}": row.repeat_drop is not None,
        f"{percent(row.rate_reached)} of words edited": row.rate_reached,
        f"an own content word edited in {percent(row.share_own_content)}": row.share_own_content is not None,
        f"{number(row.not_applicable)} not applicable": row.not_applicable,
        f"{number(row.excluded)} excluded": row.excluded,
    }
    return "; ".join(parts + [text for text, wanted in optional.items() if wanted]) + "."
