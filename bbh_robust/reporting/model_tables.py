"""The tables about one model. Each function gives no table where there is nothing to show."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from bbh_robust.analysis import Result, scores
from bbh_robust.analysis.metrics import EXACT
from bbh_robust.core.records import ORIGINAL, Failure
from bbh_robust.reporting.run_tables import worst_cells
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import NOT_APPLICABLE, Table, starred, tabulate, transposed
from bbh_robust.reporting.wording import MISSING, case_range, number, percent, points, span

MOST_TASKS = 60  # More are left to the page.
_WORST_CELLS = 10
_POOLED = "all tasks, pooled"
_HUMAN_RATERS = (
    f"The paper's human raters have a 23-task mean of {points(scores.HUMAN_MEAN)}, "
    f"and {points(scores.HUMAN_BEST)} at best."
)
# Each gives its value, and how many of its tasks are missing.
_TOTALS: dict[str, Callable[[Result], tuple[float | None, int | None]]] = {
    "BBH 23-task mean": lambda row: (row.bbh_score, row.bbh_missing_algorithmic or row.bbh_missing_language),
    "algorithmic half": lambda row: (row.bbh_algorithmic, row.bbh_missing_algorithmic),
    "language half": lambda row: (row.bbh_language, row.bbh_missing_language),
    "BBEH harmonic mean": lambda row: (row.bbeh_score, None),
}


def overview(summary: Summary, model: str) -> list[Table]:
    rows = summary.pooled(model)
    notes = []
    if any(row.pairs for row in rows):
        notes.append("A drop is in points, against the same cases as written.")
        notes.append("* marks a change that is significant after correcting for the number of tests.")
    return tabulate(f"{model}: {_POOLED}", rows, _overview_columns(summary), _overview_key(summary, rows, notes))


def worst_of_overview(summary: Summary, most: int) -> list[Table]:
    """The overview of a run's only arm, in short: the original, and the `most` test types that hurt it most."""

    def harm(row: Result) -> tuple[bool, bool, float]:
        loss = 1 - (row.pass_rate or 0) if summary.agreement and row.n else row.drop or 0
        return row.perturbation == ORIGINAL, row.significant_drop and not summary.agreement, loss

    rows = summary.pooled()
    shown, columns = sorted(rows, key=harm, reverse=True)[: most + 1], _overview_columns(summary)
    if any(row.probability_pairs for row in rows):
        del columns["95% interval"]  # Three intervals do not fit in 80 columns.
    notes = ["A drop is in points, and * marks a significant one."] if any(row.pairs for row in rows) else []
    tables = tabulate("", shown, columns, _overview_key(summary, shown, notes))
    if len(shown) < len(rows):
        heading = f"worst of {len(rows) - 1} test types"
        return [replace(table, header=[heading, *table.header[1:]]) for table in tables]
    return tables


def _overview_columns(summary: Summary) -> dict[str, Callable[[Result], str]]:
    def score(row: Result, *, of_original: bool) -> str:
        if summary.agreement and of_original != (row.perturbation == ORIGINAL):
            return MISSING
        return NOT_APPLICABLE if row.inapplicable else percent(row.pass_rate)

    as_written = "answered" if summary.lacks_targets else "right"
    return {
        "test type": lambda row: row.test_type,
        "cases": lambda row: number(row.n),
        **({as_written: partial(score, of_original=True)} if summary.agreement else {}),
        summary.rate_name: partial(score, of_original=False),
        "95% interval": lambda row: span(row.pass_rate_ci),
        "drop": _drop,
        "95% interval of drop": lambda row: span(row.drop_ci),
        "probability drop": _probability_drop,
        "its 95% interval": lambda row: span(row.probability_drop_ci),
        "noise": lambda row: points(row.repeat_drop),
    }


def _overview_key(summary: Summary, rows: Sequence[Result], on_drops: Sequence[str]) -> str:
    notes = [f"Guessing scores {percent(rows[0].chance)}."] if rows and rows[0].chance else []
    notes += on_drops
    if summary.agreement and not summary.lacks_targets and on_drops:
        notes.append("Drops are in right answers.")
    if any(row.probability_pairs for row in rows):
        notes.append("The probability is that of the right answer.")
    if any(row.repeat_drop is not None for row in rows):
        notes.append("Noise is the drop when nothing is changed: the repeat control.")
    if any(row.inapplicable for row in rows):
        notes.append(f"{NOT_APPLICABLE}: the test type applies to no case.")
    return " ".join(notes)


def by_task(title: str, summary: Summary, columns: dict[str, Result]) -> list[Table]:
    """Pass rates, with a column for each of the pooled rows given and a line for each task and total."""
    pooled = list(columns.values())
    cells = {(row.model, row.test_type, row.task): row for row in summary.results}
    grid = {task: [cells.get((each.model, each.test_type, task)) for each in pooled] for task in summary.tasks}
    grid = {task: rows for task, rows in grid.items() if any(rows)}
    if not (grid and any(row.n for row in pooled)):
        return []
    sums = [[_POOLED, *map(_pass_rate, pooled)]]
    sums += [[name, *(_total(name, row) for row in pooled)] for name in _totals_in(pooled)]
    size = case_range(max(row.n for row in rows if row) for rows in grid.values())
    lines = [[task, *map(_pass_rate, rows)] for task, rows in grid.items()]
    note = f"A task has {size}. {_original_note(summary)}{_totals_note(pooled)}".strip()
    return [Table(title, ["task", *columns], lines + sums, note, totals=len(sums))]


def task_view(summary: Summary) -> list[Table]:
    """The tasks of a run's only arm, in short. With too many tasks to list, it is their clearest drops."""
    if len(summary.tasks) > MOST_TASKS:
        return worst_cells(summary, _WORST_CELLS)
    pooled, tables = summary.pooled(), []
    for table in by_task("", summary, {row.test_type: row for row in pooled}):
        lines, sums = table.rows[: -table.totals], table.rows[-table.totals :]
        # The overview has the pooled rates. A benchmark's totals are worth their lines only if all its tasks were run.
        whole = [line for line in sums[1:] if line[1] != MISSING and not line[1].endswith("~")]
        note = _original_note(summary) + (_totals_note(pooled) if whole else "")
        tables.append(Table("", [f"{summary.rate_name} (%) by task", *table.header[1:]], [*lines, *whole], note))
    return tables


def _original_note(summary: Summary) -> str:
    """An original cannot agree or disagree with itself."""
    if not summary.agreement:
        return ""
    return f"The original's figure is the share of cases {'answered' if summary.lacks_targets else 'answered right'}. "


def totals(summary: Summary, model: str) -> list[Table]:
    rows = summary.pooled(model)
    columns: dict[str, Callable[[Result], str]] = {"test type": lambda row: row.test_type, _POOLED: _pass_rate}
    columns |= {name: partial(_total, name) for name in _totals_in(rows)}
    title, note = f"{model}: {summary.rate_name} in total (%)", _original_note(summary) + _totals_note(rows)
    return tabulate(title, rows, columns, note) if _totals_in(rows) else []


def across_models(summary: Summary) -> list[Table]:
    """Test types by models, for a run with too many models to give each a table. The more numerous are the rows."""
    models = [place.model for place in summary.standings]
    rows = {(row.test_type, row.model): row for row in summary.pooled()}
    figures: list[tuple[str, Callable[[Result], str], str]] = [
        (f"{summary.rate_name.capitalize()} (%), {_POOLED}", _pass_rate, _original_note(summary).strip()),
        ("Drop, in points", _drop, "Against the same cases as written. * marks a significant change."),
        ("Drop in the right answer's probability, in points", _probability_with_interval, "With its 95% interval."),
    ]
    note = _totals_note(list(rows.values()))
    figures += [(f"{name} (%)", partial(_total, name), note) for name in _totals_in(rows.values())[:1]]
    tables = []
    for title, figure, note in figures:
        lines = [[each, *(figure(rows[each, model]) for model in models)] for each in summary.test_types]
        if lines := [line for line in lines if set(line[1:]) != {MISSING}]:
            table = Table(title, ["test type", *models], lines, note)
            tables.append(transposed(table, "model") if len(models) >= len(lines) else table)
    return tables


def flips(summary: Summary, model: str) -> list[Table]:
    rows = summary.pooled(model)
    if not any(row.pairs for row in rows) or not summary.info.spec.questions.has_targets:  # Its drops say it all.
        return []
    columns: dict[str, Callable[[Result], str]] = {
        "test type": lambda row: row.test_type,
        "right to wrong": lambda row: number(row.right_to_wrong),
        "wrong to right": lambda row: number(row.wrong_to_right),
        "flip rate": lambda row: percent(row.flip_rate),
        "relative drop": lambda row: percent(row.relative_drop),
        "same answer": lambda row: percent(row.consistency),
        "always right": lambda row: percent(row.worst_case),
        "right answer's probability": lambda row: percent(row.probability),
    }
    note = "Always right: as written and in every variant. On the original's line, of every perturbation."
    return tabulate(f"{model}: what changed", rows, columns, note)


def failures(summary: Summary, model: str) -> list[Table]:
    def column(tag: Failure) -> Callable[[Result], str]:
        return lambda row: number(row.failure_counts.get(tag))

    columns = {"test type": lambda row: row.test_type, **{tag.value: column(tag) for tag in Failure}}
    columns["format misses"] = lambda row: number(row.format_misses or None)
    rows = summary.pooled(model)
    notes = ["Errors are excluded from the scores."] if any(row.excluded for row in rows) else []
    if any(row.format_misses for row in rows):
        notes.append("A format miss is wrong only by commas, quotes or repeating the brackets given, and still fails.")
    return tabulate(f"{model}: failures", rows, columns, " ".join(notes))


def metrics(summary: Summary, model: str) -> list[Table]:
    results = [result for result in summary.metrics if result.model == model]
    if all(result.metric == EXACT for result in results):
        return []
    rates = {(result.metric, result.test_type): result.pass_rate for result in results}

    def column(metric: str) -> Callable[[str], str]:
        return lambda test_type: percent(rates.get((metric, test_type)))

    columns = {"test type": str, **{result.metric: column(result.metric) for result in results}}
    note = "Here every variant weighs the same, not every case." if summary.info.signature.variants > 1 else ""
    return tabulate(f"{model}: {summary.rate_name} by metric", summary.test_types, columns, note) + tabulate(
        f"{model}: each metric against exact match",
        (result for result in results if result.test_type is None and result.metric != EXACT),
        {
            "metric": lambda result: result.metric,
            "graded": lambda result: number(result.n),
            "agreement": lambda result: percent(result.agreement),
            "passes that exact refuses": lambda result: number(result.passed_beyond_exact),
            "fails that exact passes": lambda result: number(result.failed_despite_exact),
        },
        "To list where they differ: bbh-robust report RUN --disagreements",
    )


def _drop(row: Result) -> str:
    return starred(points(row.drop), row.significant)


def _probability_drop(row: Result) -> str:
    return starred(points(row.probability_drop), row.probability_significant)


def _probability_with_interval(row: Result) -> str:
    return f"{_probability_drop(row)} ({span(row.probability_drop_ci)})" if row.probability_pairs else MISSING


def _pass_rate(row: Result | None) -> str:
    if row is None:
        return MISSING
    return NOT_APPLICABLE if row.inapplicable else starred(points(row.pass_rate), row.significant)


def _total(name: str, row: Result) -> str:
    value, missing = _TOTALS[name](row)
    return f"{points(value)}~" if value is not None and missing else points(value)


def _totals_in(rows: Collection[Result]) -> list[str]:
    return [name for name, total in _TOTALS.items() if any(total(row)[0] is not None for row in rows)]


def _totals_note(rows: Sequence[Result]) -> str:
    scored = [row for row in rows if row.bbh_score is not None]
    if not scored:
        has_bbeh_score = any(row.bbeh_score for row in rows)
        return "The harmonic mean is of each task's percentage plus one." if has_bbeh_score else ""
    if any(row.bbh_missing_algorithmic or row.bbh_missing_language for row in scored):
        return f"~ marks a mean with tasks missing, which is not the paper's figure. {_HUMAN_RATERS}"
    return _HUMAN_RATERS
