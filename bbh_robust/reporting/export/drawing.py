"""Draws charts with matplotlib, one below the other, in black and grey.

The figure is as wide as a page of a paper, and as tall as its rows need. All lengths are in points, from the top left.
"""

import io
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import ceil
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from bbh_robust.reporting.export.charts import Chart, Mark
from bbh_robust.reporting.export.lettering import FONT, width_of, wrapped
from bbh_robust.reporting.table import NOT_APPLICABLE, starred
from bbh_robust.reporting.wording import MISSING, points

_WIDTH, _MARGIN, _GAP = 504, 6, 8
_WIDEST_LABEL, _NARROWEST_PANEL, _VALUES_WIDTH = 168, 80, 26
_TITLE_SIZE, _SIZE, _NOTE_SIZE, _LEADING = 9, 7.5, 6, 1.25
_SERIES_OFFSET = 4  # How far each of two series lies from the middle of its row.
_DOTS_AN_INCH, _MOST_DOTS = 300, 16_000

_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": [FONT, "Verdana", "Arial"],
    "font.size": _SIZE,
    "text.parse_math": False,  # A $ in a name is a dollar sign.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",  # Text stays text, which can be searched and edited.
    "svg.hashsalt": "bbh-robust",  # Otherwise its ids are random.
}
_WITHOUT_DATES: Mapping[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

# Shapes and fills tell the marks apart, so that nothing rests on a shade.
_Look = dict[str, Any]
_DOT: _Look = {"marker": "o", "color": "black", "markerfacecolor": "black"}
_SERIES: Sequence[_Look] = ({"marker": "s", "color": "0.45", "markerfacecolor": "0.8"}, _DOT)
_TESTED = {True: _DOT | {"marker": "D"}, False: _DOT | {"marker": "D", "markerfacecolor": "white"}}
_MARKER: _Look = {"markersize": 3.8, "markeredgewidth": 0.8, "linestyle": "none"}


def render_figure(charts: Sequence[Chart], notes: Sequence[str], kind: str) -> bytes:
    """`kind` is svg, pdf or png. The user's own matplotlib settings are set aside, and left as they were."""
    with matplotlib.style.context(["default", _STYLE]):
        sheet = _Sheet([row for chart in charts for row in chart.rows])
        for letter, chart in zip("abc", charts, strict=False):
            sheet.add_chart(f"({letter}) {chart.title}", chart)
        sheet.add_text(" ".join(notes), _NOTE_SIZE)
        return sheet.save(kind)


class _Sheet:
    """A figure that is filled from the top down. Its canvas is one inch square, and is enlarged when it is saved."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._figure, self._top = Figure(figsize=(1, 1)), float(_MARGIN)
        self._labels = {label: wrapped(label, _WIDEST_LABEL, _SIZE) for label in labels}
        widths = (width_of(line, _SIZE) for lines in self._labels.values() for line in lines)
        self._left = _MARGIN + max(widths, default=0) + _GAP  # Where the panels start.

    def add_text(self, text: str, size: float) -> None:
        lines = wrapped(text, _WIDTH - 2 * _MARGIN, size)
        self._write(lines, _MARGIN, self._top, size)
        self._top += len(lines) * size * _LEADING

    def add_chart(self, title: str, chart: Chart) -> None:
        self._write([title], _MARGIN, self._top, _TITLE_SIZE, weight="bold")
        self._top += _TITLE_SIZE * _LEADING + 3
        self._add_key(chart)
        panels, room = chart.panels, _WIDTH - _MARGIN - self._left + _GAP
        across = ceil(len(panels) / ceil(len(panels) / (room // _NARROWEST_PANEL)))
        for start in range(0, len(panels), across):
            self._add_panels(chart, panels[start : start + across], room / across)
        self._top += _GAP

    def save(self, kind: str) -> bytes:
        height, content = (self._top + _MARGIN) / 72, io.BytesIO()
        area = Bbox.from_bounds(0, 1 - height, _WIDTH / 72, height)
        dpi = min(_DOTS_AN_INCH, max(100, _MOST_DOTS // height))
        self._figure.savefig(content, format=kind, dpi=dpi, bbox_inches=area, metadata=_WITHOUT_DATES[kind])
        return content.getvalue()

    def _add_key(self, chart: Chart) -> None:
        entries = dict(zip(chart.series, _SERIES, strict=False))
        if any(mark.significant is not None for mark in chart.marks):
            entries = {"significant (*)": _TESTED[True], "not significant": _TESTED[False]}
        if entries:
            handles = [Line2D([], [], **_MARKER, **look) for look in entries.values()]
            corner = _place(self._left, self._top)
            tight = {"borderpad": 0, "borderaxespad": 0, "handlelength": 0.8, "frameon": False}
            self._figure.legend(handles, entries, loc="upper left", bbox_to_anchor=corner, ncols=2, **tight)
            self._top += _SIZE * _LEADING + 3

    def _add_panels(self, chart: Chart, panels: Sequence[str], pitch: float) -> None:
        """One line of panels, each `pitch` to the right of the last, with the rows' labels before them."""
        lefts = [self._left + place * pitch for place in range(len(panels))]
        headings = [wrapped(panel, pitch - _GAP, _SIZE) if panel else [] for panel in panels]
        self._top += max(map(len, headings)) * _SIZE * _LEADING + 2
        least = _SIZE * _LEADING + (2 * _SERIES_OFFSET if chart.series else 0)
        heights = [max(least, len(self._labels[row]) * _SIZE * _LEADING) + 3 for row in chart.rows]
        edges = list(accumulate(heights, initial=0.0))
        middles = {row: edge + height / 2 for row, edge, height in zip(chart.rows, edges, heights, strict=False)}
        for row, middle in middles.items():
            lines = self._labels[row]
            top = self._top + middle - len(lines) * _SIZE * _LEADING / 2
            self._write(lines, self._left - _GAP, top, _SIZE, ha="right")
        for panel, heading, left in zip(panels, headings, lefts, strict=True):
            self._write(heading, left, self._top - len(heading) * _SIZE * _LEADING - 2, _SIZE)
            axes = self._add_axes(chart, left, pitch - _GAP - _VALUES_WIDTH, edges)
            for mark in (mark for mark in chart.marks if mark.panel == panel):
                down = middles[mark.row] + (_SERIES_OFFSET * (2 * mark.series - 1) if chart.series else 0)
                _plot(axes, mark, down, _look(chart, mark))
                value = starred(points(mark.value), bool(mark.significant))
                value = NOT_APPLICABLE if value == MISSING else value.replace("-", "\N{MINUS SIGN}")
                right = left + pitch - _GAP - (0 if mark.significant else width_of("*", _SIZE - 1))
                self._write([value], right, self._top + down - (_SIZE - 1) * _LEADING / 2, _SIZE - 1, ha="right")
        self._top += edges[-1] + _SIZE + _GAP

    def _add_axes(self, chart: Chart, left: float, width: float, edges: Sequence[float]) -> Axes:
        axes = self._figure.add_axes((*_place(left, self._top + edges[-1]), width / 72, edges[-1] / 72))
        axes.set(xlim=_scale(chart), ylim=(edges[-1], 0), yticks=[], axisbelow=True)
        axes.xaxis.set_major_locator(MaxNLocator(max(3, int(width // 22)), steps=[1, 2, 5, 10]))
        axes.tick_params(labelsize=_SIZE - 1, length=2, width=0.6, pad=1.5)
        axes.spines[["left", "top", "right"]].set_visible(False)
        axes.spines["bottom"].set_linewidth(0.6)
        axes.grid(axis="x", color="0.85", linewidth=0.4)
        for top, bottom in zip(edges[::2], edges[1::2], strict=False):  # Stripes lead the eye along a row.
            axes.axhspan(top, bottom, color="0.95", linewidth=0, zorder=0)
        if chart.is_difference:
            axes.axvline(0, color="0.3", linewidth=0.6)
        return axes

    def _write(self, lines: Sequence[str], x: float, top: float, size: float, **style: Any) -> None:
        for number, line in enumerate(lines):
            baseline = top + (number * _LEADING + 1) * size
            self._figure.text(*_place(x, baseline), line, size=size, **style)


def _place(x: float, down: float) -> tuple[float, float]:
    return x / 72, 1 - down / 72


def _look(chart: Chart, mark: Mark) -> _Look:
    if mark.significant is not None:
        return _TESTED[mark.significant]
    return _SERIES[mark.series] if chart.series else _DOT


def _plot(axes: Axes, mark: Mark, down: float, look: _Look) -> None:
    if mark.interval:
        axes.plot([100 * end for end in mark.interval], [down, down], color=look["color"], linewidth=0.9)
    if mark.value is not None:
        axes.plot([100 * mark.value], [down], clip_on=False, **_MARKER, **look)


def _scale(chart: Chart) -> tuple[float, float]:
    """Wide enough for every interval, and for zero if the values are differences."""
    values = [100 * each for mark in chart.marks for each in (mark.value, *(mark.interval or ())) if each is not None]
    if chart.is_difference:
        values.append(0)
    low, high = min(values), max(values)
    room = max(1, 0.06 * (high - low))
    return (low - room, high + room) if chart.is_difference else (max(0, low - room), min(100, high + room))
