"""The tables of a paper. Each is narrow enough for a page, however many arms and test types there are."""

from collections.abc import Callable, Mapping, Sequence

from bbh_robust.analysis import Result
from bbh_robust.analysis.comparison import Gap
from bbh_robust.analysis.standings import Place, on_messy_input
from bbh_robust.analysis.stats import Interval
from bbh_robust.core.records import ORIGINAL
from bbh_robust.reporting.export.exhibit import Exhibit
from bbh_robust.reporting.table import NOT_APPLICABLE, Table, starred, tabulate
from bbh_robust.reporting.wording import MISSING, number, points

_SIGNIFICANT = (
    "Brackets hold 95% intervals. * marks a change that is significant at the 5% level after Holm's correction for "
    "the number of tests; the intervals are not corrected."
)


def paper_tables(exhibit: Exhibit) -> list[Table]:
    """In a table with two columns of labels, the first is the arm, which heads a group of rows."""
    if exhibit.gaps:
        return _gaps(exhibit.gaps)
    # A column of agreement has no place for the score as written, so then even a single arm needs its standing.
    with_standings = len(exhibit.standings) > 1 or exhibit.agreement
    return (_standings(exhibit) if with_standings else []) + _drops(exhibit) + _probabilities(exhibit.rows)


def _standings(exhibit: Exhibit) -> list[Table]:
    places = exhibit.standings
    title = "Pass rates (%) as written and on messy input."
    if exhibit.lacks_targets:
        title = "The share of cases answered as written, and agreement with those answers on messy input (%)."
    elif exhibit.agreement:
        title = "Accuracy against the targets (%), as written and on messy input."
    notes = []
    if same_size := len(set(map(_cases, places))) == 1:  # The names need the room of that column.
        notes.append(f"Cases: {_cases(places[0])}.")
    if any(place.n_messy not in (0, place.n_as_written) for place in places):
        notes.append("Cases are counted as written, and then on messy input.")
    notes += ["Brackets hold 95% intervals.", *exhibit.about_messy_input]
    if any(place.difference_ci for place in places):
        how = "on messy input" if on_messy_input(places) else "as written"
        notes.append(
            f"The last column is the difference from the first arm {how}, in points and on the same cases. "
            "* marks an arm that is significantly behind, after correcting for the number of pairs."
        )
    columns: dict[str, Callable[[Place], str]] = {
        "Arm": lambda place: place.model,
        "Cases": lambda place: MISSING if same_size else _cases(place),
        "As written": lambda place: _estimate(place.pass_rate_as_written, place.pass_rate_as_written_ci),
        "Messy input": lambda place: _estimate(place.pass_rate_messy, place.pass_rate_messy_ci),
        "Difference": _against_leader,
    }
    return tabulate(title, places, columns, " ".join(notes))


def _cases(place: Place) -> str:
    if place.n_messy in (0, place.n_as_written):
        return number(place.n_as_written)
    return f"{place.n_as_written:,}/{place.n_messy:,}"


def _against_leader(place: Place) -> str:
    return _estimate(place.difference, place.difference_ci, not place.tied_for_first)


def _drops(exhibit: Exhibit) -> list[Table]:
    rows = exhibit.changed if exhibit.agreement else exhibit.rows
    title, rate, drop = "Pass rates and drops by test type.", "Pass rate (%)", "Drop (points)"
    meaning = "A drop is measured against the same cases as written."
    if exhibit.lacks_targets:
        title, rate = "Agreement with each arm's own answers to the originals, by test type.", "Agreement (%)"
        meaning = "A drop is the share of answers that changed."
    elif exhibit.agreement:
        title = "Agreement with each arm's own answers to the originals, and the drop in accuracy, by test type."
        rate, drop = "Agreement (%)", "Drop in accuracy"
        meaning = "A drop is in points, against the targets, on the same cases as written."
    notes = [meaning, _SIGNIFICANT] if any(row.pairs for row in rows) else ["Brackets hold 95% intervals."]
    if any(row.inapplicable for row in rows):
        notes.append(f"{NOT_APPLICABLE}: the test type applies to no case.")
    columns: dict[str, Callable[[Result], str]] = {
        "Cases": lambda row: number(row.n),
        rate: lambda row: NOT_APPLICABLE if row.inapplicable else _estimate(row.pass_rate, row.pass_rate_ci),
        drop: lambda row: _estimate(row.drop, row.drop_ci, row.significant),
    }
    return _by_test_type(title, rows, columns, " ".join(notes))


def _probabilities(rows: Sequence[Result]) -> list[Table]:
    columns: dict[str, Callable[[Result], str]] = {
        "Probability (%)": lambda row: points(row.probability),
        "Drop (points)": lambda row: _estimate(
            row.probability_drop, row.probability_drop_ci, row.probability_significant
        ),
    }
    ranked = [row for row in rows if row.probability is not None]
    note = _SIGNIFICANT if any(row.probability_pairs for row in ranked) else ""
    return _by_test_type("The right answer's mean probability, and its drop, by test type.", ranked, columns, note)


def _by_test_type(
    title: str, rows: Sequence[Result], columns: Mapping[str, Callable[[Result], str]], note: str
) -> list[Table]:
    labels: dict[str, Callable[[Result], str]] = {
        "Arm": lambda row: row.model,
        "Test type": lambda row: "as written" if row.perturbation == ORIGINAL else row.test_type,
    }
    return tabulate(title, rows, {**labels, **columns}, note, labels=2)


def _gaps(gaps: Sequence[Gap]) -> list[Table]:
    columns: dict[str, Callable[[Gap], str]] = {
        "Arm": lambda gap: gap.model,
        "Task": lambda gap: gap.task,
        "Cases": lambda gap: f"{gap.bbh_n:,}/{gap.fresh_n:,}",
        "BBH": lambda gap: points(gap.bbh_accuracy),
        "Fresh": lambda gap: points(gap.fresh_accuracy),
        "Gap (points)": lambda gap: _estimate(gap.gap, gap.gap_ci),
    }
    note = "Cases are counted for BBH and then for fresh. Brackets hold 95% intervals."
    return tabulate("Accuracy (%) as written, on BBH and on fresh cases.", gaps, columns, note, labels=2)


def _estimate(value: float | None, interval: Interval | None, significant: bool = False) -> str:
    """Such as "12.5* [4.0, 21.0]"."""
    if value is None or interval is None:
        return MISSING
    return f"{starred(points(value), significant)} [{points(interval[0])}, {points(interval[1])}]"
