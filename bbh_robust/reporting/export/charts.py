"""What the main figure shows: each arm's scores, and then its drops by test type."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bbh_robust.analysis import Result
from bbh_robust.analysis.comparison import Gap
from bbh_robust.analysis.stats import Interval
from bbh_robust.reporting.export.exhibit import Exhibit
from bbh_robust.reporting.table import NOT_APPLICABLE

_FEW_PANELS = 4


class Mark(NamedTuple):
    panel: str
    row: str
    value: float | None  # A fraction. None where nothing was measured.
    interval: Interval | None
    series: int = 0
    significant: bool | None = None  # None where nothing was tested.


@dataclass(frozen=True)
class Chart:
    """Panels side by side, which share their rows and their scale. Both come in the order of the marks."""

    title: str
    marks: Sequence[Mark]
    series: Sequence[str] = ()  # Their names, if there are two.
    is_difference: bool = False  # Otherwise its values are rates.

    @property
    def panels(self) -> list[str]:
        return list(dict.fromkeys(mark.panel for mark in self.marks))

    @property
    def rows(self) -> list[str]:
        return list(dict.fromkeys(mark.row for mark in self.marks))


def charts(exhibit: Exhibit) -> list[Chart]:
    """Those in which anything was measured."""
    found = _gaps(exhibit.gaps) if exhibit.gaps else [_scores(exhibit), *_by_test_type(exhibit)]
    return [chart for chart in found if any(mark.value is not None for mark in chart.marks)]


def key_to_charts(exhibit: Exhibit) -> str:
    if not (shown := charts(exhibit)):
        return "No reply was scored."
    sentences = ["Lines are 95% intervals.", *exhibit.about_messy_input]
    if any(mark.value is None for chart in shown for mark in chart.marks):
        sentences.append(f"{NOT_APPLICABLE} stands where no case was scored.")
    if any(row.pairs for row in exhibit.rows):
        sentences.append(
            "A drop is measured against the same cases as written. Its significance is corrected for the number of "
            "tests by Holm's method; its interval is not."
        )
    return " ".join(sentences)


def _scores(exhibit: Exhibit) -> Chart:
    title, series = "Pass rate (%)", ["as written", "on messy input"]
    if exhibit.lacks_targets:
        title, series[0] = "Agreement with the arm's own answers to the originals (%)", "answered as written"
    elif exhibit.agreement:
        title = "Accuracy against the targets (%)"
    marks = []
    for place in exhibit.standings:
        marks.append(Mark("", place.model, place.pass_rate_as_written, place.pass_rate_as_written_ci, series=0))
        marks.append(Mark("", place.model, place.pass_rate_messy, place.pass_rate_messy_ci, series=1))
    return Chart(title, marks, series)


def _by_test_type(exhibit: Exhibit) -> list[Chart]:
    rows = exhibit.changed
    place = _placing(rows)
    title = "Drop in pass rate, by test type (points)"
    if exhibit.agreement:
        title = (
            "Answers changed, by test type (%)" if exhibit.lacks_targets else "Drop in accuracy, by test type (points)"
        )
    drops = [Mark(*place(row), row.drop, row.drop_ci, significant=row.significant) for row in rows]
    found = [Chart(title, drops, is_difference=True)]
    if exhibit.agreement and not exhibit.lacks_targets:  # Without targets, the drops say the same.
        kept = [Mark(*place(row), row.pass_rate, row.pass_rate_ci) for row in rows]
        found.append(Chart("Agreement with the arm's own answers to the originals, by test type (%)", kept))
    return found


def _placing(rows: Sequence[Result]) -> Callable[[Result], tuple[str, str]]:
    """Gives a result's panel and row. Arms are best compared as rows, but not at the price of many more panels."""
    arms, test_types = len({row.model for row in rows}), len({row.test_type for row in rows})
    if arms == 1:
        return lambda row: ("", row.test_type)
    if test_types <= max(arms, _FEW_PANELS):
        return lambda row: (row.test_type, row.model)
    return lambda row: (row.model, row.test_type)


def _gaps(gaps: Iterable[Gap]) -> list[Chart]:
    scores, differences = [], []
    for gap in gaps:
        scores.append(Mark(gap.model, gap.task, gap.bbh_accuracy, None, series=0))
        scores.append(Mark(gap.model, gap.task, gap.fresh_accuracy, None, series=1))
        differences.append(Mark(gap.model, gap.task, gap.gap, gap.gap_ci))
    return [
        Chart("Accuracy as written (%)", scores, ["on BBH", "on fresh cases"]),
        Chart("BBH minus fresh (points)", differences, is_difference=True),
    ]
