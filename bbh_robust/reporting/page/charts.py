"""Places figures on axes. Positions are percentages, so the charts fit any width."""

from collections.abc import Iterable, Sequence
from math import ceil, floor
from typing import NamedTuple

from bbh_robust.analysis import Result
from bbh_robust.analysis.comparison import Gap
from bbh_robust.analysis.ranking import Ranking
from bbh_robust.analysis.spreads import Spread
from bbh_robust.analysis.standings import Place
from bbh_robust.analysis.stats import Interval
from bbh_robust.core.records import ORIGINAL
from bbh_robust.reporting.page import links
from bbh_robust.reporting.table import starred
from bbh_robust.reporting.wording import points

_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1.0)
_MOST_STEPS = 6
_MARGIN = 2
_MOST_SERIES = 8  # There are no more colours and shapes.
_MOST_BARS = 24  # Of several arms in one chart.


class Axis(NamedTuple):
    low: float
    high: float

    @classmethod
    def covering(cls, values: Iterable[float]) -> "Axis":
        values = list(values)
        return cls(min(values), max(*values, min(values) + _STEPS[0]))

    def at(self, value: float) -> float:
        return round(_MARGIN + (100 - 2 * _MARGIN) * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        step = next(step for step in _STEPS if self.high - self.low <= _MOST_STEPS * step)
        slack = (self.high - self.low) * _MARGIN / 100
        counts = range(ceil((self.low - slack) / step), floor((self.high + slack) / step) + 1)
        return [(self.at(count * step), f"{count * step * 100:z.0f}") for count in counts]


class Bar(NamedTuple):
    """An estimate and its interval."""

    label: str
    series: int  # Which model, for its colour and shape.
    value: float | None
    interval: Interval | None
    significant: bool | None = None  # None where nothing was tested.
    absent: str = "not measured"
    href: str | None = None

    @property
    def figure(self) -> str:
        return starred(points(self.value), bool(self.significant))


class Forest(NamedTuple):
    unit: str
    bars: Sequence[Bar]
    axis: Axis


class Point(NamedTuple):
    rate: float
    value: float
    interval: Interval | None


class Sweep(NamedTuple):
    perturbation: str
    lines: dict[int, list[Point]]  # By series.
    x: Axis
    y: Axis

    @property
    def rates(self) -> list[float]:
        return sorted({point.rate for line in self.lines.values() for point in line})


class Strip(NamedTuple):
    """One model's score under each of its prompts."""

    label: str
    scores: dict[str, float]  # By arm, the best first.
    figure: str


def fits_one_forest(rows: Sequence[Result]) -> bool:
    """Whether the pooled rows of several arms are few enough to tell apart in one chart."""
    arms = len({row.model for row in rows})
    return arms <= _MOST_SERIES and sum(row.perturbation != ORIGINAL for row in rows) <= _MOST_BARS


def drop_forest(rows: Sequence[Result], models: Sequence[str], linked: bool = True) -> Forest | None:
    """A bar for each pooled row, grouped by test type. `linked` says whether the page has cases to link to."""
    bars = [
        Bar(
            row.test_type,
            models.index(row.model),
            row.drop,
            row.drop_ci,
            row.significant,
            absence(row),
            links.cell_link(row) if linked and row.n else None,
        )
        for row in _by_test_type(rows)
    ]
    return _forest("drop, in points", bars)


def probability_forest(rows: Sequence[Result], models: Sequence[str]) -> Forest | None:
    ranked = {row.model for row in rows if row.probability_pairs}
    bars = [
        Bar(
            row.test_type,
            models.index(row.model),
            row.probability_drop,
            row.probability_drop_ci,
            row.probability_significant,
            absence(row),
        )
        for row in _by_test_type(rows)
        if row.model in ranked
    ]
    return _forest("drop in the right answer's probability, in points", bars)


def spread_strips(spreads: Sequence[Spread], places: Sequence[Place]) -> tuple[list[Strip], Axis] | None:
    rates = {place.model: place.pass_rate_as_written for place in places}
    strips = [
        Strip(
            spread.model,
            {arm: rate for arm in spread.arms if (rate := rates.get(arm)) is not None},
            starred(points(spread.spread), spread.significant),
        )
        for spread in spreads
    ]
    scores = [score for strip in strips for score in strip.scores.values()]
    return (strips, Axis.covering([max(0, min(scores) - 0.05), min(1, max(scores) + 0.05)])) if scores else None


def ranking_forest(ranking: Ranking, models: Sequence[str]) -> Forest | None:
    drops = [Bar(each.name, models.index(each.name), each.drop, each.drop_ci) for each in ranking.standings]
    return _forest("mean drop over all perturbations, in points", drops)


def gap_forest(gaps: Sequence[Gap], models: Sequence[str]) -> Forest | None:
    bars = [Bar(gap.task, models.index(gap.model), gap.gap, gap.gap_ci) for gap in gaps]
    return _forest("BBH minus fresh, in points", sorted(bars, key=lambda bar: bar.label))


def sweeps(rows: Sequence[Result], models: Sequence[str], from_original: bool) -> list[Sweep]:
    """A chart for each perturbation that ran at several rates. All share their axes, so that slopes compare."""
    charts: dict[str, dict[int, list[Point]]] = {}
    for row in rows:
        if row.rate is not None and row.pass_rate is not None:
            line = charts.setdefault(row.perturbation, {}).setdefault(models.index(row.model), [])
            if from_original and not line and row.original_accuracy is not None:
                line.append(Point(0, row.original_accuracy, None))
            line.append(Point(row.rate, row.pass_rate, row.pass_rate_ci))
    swept = {
        name: lines
        for name, lines in charts.items()
        if len({point.rate for line in lines.values() for point in line if point.interval}) > 1
    }
    drawn = [point for lines in swept.values() for line in lines.values() for point in line]
    if not drawn:
        return []
    x = Axis.covering([0, *(point.rate for point in drawn)])
    y = Axis.covering(value for point in drawn for value in point.interval or [point.value])
    return [Sweep(name, lines, x, y) for name, lines in swept.items()]


def _by_test_type(rows: Sequence[Result]) -> list[Result]:
    order = {name: place for place, name in enumerate(dict.fromkeys(row.test_type for row in rows))}
    return sorted((row for row in rows if row.perturbation != ORIGINAL), key=lambda row: order[row.test_type])


def _forest(unit: str, bars: Sequence[Bar]) -> Forest | None:
    bounds = [bound for bar in bars for bound in bar.interval or ()]
    return Forest(unit, bars, Axis.covering([0, *bounds])) if bounds else None


def absence(row: Result) -> str:
    """Why a row has no drop."""
    return "applies to no case" if row.inapplicable else "no original to pair with" if row.n else "not measured"
