"""The grids of tasks, or of arms, by test types."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import islice
from math import ceil
from typing import NamedTuple

from bbh_robust.analysis import Result
from bbh_robust.core.records import ORIGINAL
from bbh_robust.reporting.page import links
from bbh_robust.reporting.page.terms import Terms
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import NOT_APPLICABLE, starred
from bbh_robust.reporting.wording import MISSING, counted, number, percent, points, span, tested_drop

SHADES = (2, 5, 10, 20, 30)  # The change, in points, at which each darker shade begins.
CLEAREST_DROPS = 6  # How many are listed above the map.
_MOST_CELLS = 10_000  # Over all models, to keep the page small however many tasks there are.
_MOST_ROOMY_COLUMNS = 6
_MOST_UPRIGHT_COLUMNS = 9  # With more, the headings are turned on their side and the figures are rounded.
_MOST_COLUMNS = 20  # What a sheet of A4 has room for. A wider map is cut into bands, one under the other.


class HeatCell(NamedTuple):
    figure: str
    change: str
    shade: str  # Classes in heat_map.css.
    description: str
    href: str | None = None
    badness: float | None = None  # What its column is sorted by.


class HeatRow(NamedTuple):
    name: str | None  # None for all tasks, pooled.
    cells: Sequence[HeatCell]


class HeatMap(NamedTuple):
    model: str | None  # None if the map has all of them.
    subject: str  # What the rows are.
    columns: Sequence[str]
    rows: Sequence[HeatRow]
    tasks_left_out: int = 0

    @property
    def by_arm(self) -> bool:
        """Whether its columns are arms, and not test types."""
        return self.model is None and self.subject == "task"

    @property
    def density(self) -> str:
        return _density(len(self.columns))

    @property
    def bands(self) -> list[slice]:
        width = ceil(len(self.columns) / ceil(len(self.columns) / _MOST_COLUMNS))
        return [slice(start, start + width) for start in range(0, len(self.columns), width)]


def task_maps(summary: Summary) -> list[HeatMap]:
    """A map for each model, with the clearest drops on top. With one test type, one map has all the models."""
    models, test_types = summary.models, summary.test_types
    layouts: dict[str | None, dict[str, tuple[str, str]]]  # Each map's headings, with their model and test type.
    if len(test_types) == 1 and len(models) > 1:
        layouts = {None: {model: (model, test_types[0]) for model in models}}
    else:
        layouts = {model: {test_type: (model, test_type) for test_type in test_types} for model in models}
    worst, terms = summary.worst_cells(), Terms.of(summary)
    by_interest = dict.fromkeys([*(row.task for row in worst), *summary.tasks])
    kept = set(islice(by_interest, _MOST_CELLS // (len(models) * len(test_types))))
    results = {(row.model, row.test_type, row.task): row for row in summary.results}
    maps = []
    for model, columns in layouts.items():
        in_order = dict.fromkeys([*(row.task for row in worst if row.model == model), *summary.tasks])
        tasks = [*([None] if len(summary.tasks) > 1 else []), *(task for task in in_order if task in kept)]
        lines = {task: [results.get((*column, task)) for column in columns.values()] for task in tasks}
        rows = _rows(lines, terms, linked=True)
        maps.append(HeatMap(model, "task", list(columns), rows, len(summary.tasks) - len(kept)))
    return maps


def arms_map(pooled: Sequence[Result], models: Sequence[str], terms: Terms, linked: bool) -> HeatMap:
    """All tasks together, for more arms than one chart can tell apart."""
    test_types = list(dict.fromkeys(row.test_type for row in pooled))
    results = {(row.model, row.test_type): row for row in pooled}
    lines: dict[str | None, list[Result | None]] = {
        model: [results.get((model, test_type)) for test_type in test_types] for model in models
    }
    return HeatMap(None, "arm", test_types, _rows(lines, terms, linked))


def _density(columns: int) -> str:
    return "roomy" if columns <= _MOST_ROOMY_COLUMNS else "close" if columns <= _MOST_UPRIGHT_COLUMNS else "dense"


def _rows(lines: Mapping[str | None, Sequence[Result | None]], terms: Terms, linked: bool) -> list[HeatRow]:
    return [
        HeatRow(name, [_cell(row, terms, linked, rounded=_density(len(line)) == "dense") for row in line])
        for name, line in lines.items()
        if any(line)
    ]


def _cell(row: Result | None, terms: Terms, linked: bool, rounded: bool) -> HeatCell:
    if row is None:
        return HeatCell(MISSING, "", "empty", "No case was asked.")
    href = links.cell_link(row) if linked else None
    if row.inapplicable:
        return HeatCell(NOT_APPLICABLE, "", "empty", "Applies to no case.", href)
    if row.pass_rate is None:
        excluded = f" {number(row.excluded)} excluded for errors." if row.excluded else ""
        return HeatCell(MISSING, "", "empty", "No case was scored." + excluded, href)
    figure = f"{row.pass_rate:.0%}" if row.pass_rate <= 0.99 or row.pass_rate == 1 else percent(row.pass_rate)
    description = _description(row, terms)
    if row.drop is None:
        return HeatCell(figure, "at chance" if row.at_chance else "", "plain", description, href, -row.pass_rate)
    size = round(abs(row.drop) * 100, 0 if rounded else 1)
    arrow, side = ("▼", "drop") if row.drop > 0 else ("▲", "gain")
    change = starred(f"{arrow}{size:.{0 if rounded else 1}f}" if size else "0", row.significant)
    shade = f"{side}{bisect(SHADES, size)} {_certainty(row)}"
    return HeatCell(figure, change, shade, description, href, row.drop)


def _certainty(row: Result) -> str:
    """A change whose interval takes in zero is drawn faintly, so that the noise of small cells does not stand out."""
    if row.significant:
        return "significant"
    return "faint" if row.drop_ci and row.drop_ci[0] <= 0 <= row.drop_ci[1] else "solid"


def _description(row: Result, terms: Terms) -> str:
    """It gives no count of flips, which are fractional where there are draws. The list of cases counts those."""
    if row.perturbation == ORIGINAL:
        verb = "Passes" if terms.has_targets else "Answers"
    else:
        verb = "Agrees with its answer to the original in" if terms.by_agreement else "Passes"
    parts = [f"{verb} {percent(row.pass_rate)} of {counted(row.n, 'case')} ({span(row.pass_rate_ci)})"]
    if row.pairs:
        parts.append(f"accuracy's {tested_drop(row)}" if terms.score == "accuracy" else tested_drop(row))
    elif row.chance:
        parts.append(f"guessing scores {percent(row.chance)}")
    if row.pairs and not terms.by_agreement:
        parts.append(f"same answer {percent(row.consistency)}")
    if row.repeat_drop is not None:
        parts.append(f"drop on repeating {points(row.repeat_drop)}")
    if row.rate_reached:
        parts.append(f"{percent(row.rate_reached)} of words edited")
    if row.share_own_content is not None:
        parts.append(f"an own content word edited in {percent(row.share_own_content)}")
    if row.not_applicable:
        parts.append(f"{number(row.not_applicable)} not applicable")
    if row.excluded:
        parts.append(f"{number(row.excluded)} excluded")
    return "; ".join(parts) + "."
