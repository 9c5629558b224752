"""The tables about one model. Each function gives no table where there is nothing to show."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bbh_robust.analysis import Result, scores
from bbh_robust.analysis.metrics import EXACT
from bbh_robust.core.records import ORIGINAL, Failure
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import NOT_APPLICABLE, Table, starred, tabulate
from bbh_robust.reporting.wording import MISSING, case_range, number, percent, points, span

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
    agreement = summary.info.signature.expected == "original"
    guessing = [f"Guessing scores {percent(rows[0].chance)}."] if rows and rows[0].chance else []
    on_drops, on_drops_briefly, notes = [], [], []
    if any(row.pairs for row in rows):
        on_drops.append("A drop is in points, against the same cases as written.")
        on_drops.append("* marks a change that is significant after correcting for the number of tests.")
        on_drops_briefly.append("* is significant.")
    if ranked := any(row.probability_pairs for row in rows):
        notes.append("Prob.: the right answer's probability.")
    if any(row.repeat_drop is not None for row in rows):
        notes.append("Noise is the drop when nothing is changed: the repeat control.")
    if any(row.inapplicable for row in rows):
        notes.append(f"{NOT_APPLICABLE}: the test type applies to no case.")
    columns: dict[str, Callable[[Result], str]] = {
        "test type": lambda row: row.test_type,
        "cases": lambda row: number(row.n),
        "agrees" if agreement else "pass rate": lambda r: NOT_APPLICABLE if r.inapplicable else percent(r.pass_rate),
        "95% interval": lambda row: span(row.pass_rate_ci),
        "drop": _drop,
        "95% interval of drop": lambda row: span(row.drop_ci),
        "prob. drop": _probability_drop,
        "95% interval of prob. drop": lambda row: span(row.probability_drop_ci),
        "noise": lambda row: points(row.repeat_drop),
    }
    full = tabulate(f"{model}: {_POOLED}", rows, columns, " ".join(guessing + on_drops + notes))
    if ranked:
        del columns["95% interval"]  # Three intervals do not fit in 80 columns.
    brief = tabulate("", rows, columns, " ".join(guessing + on_drops_briefly + notes))
    return [replace(table, brief=shorter) for table, shorter in zip(full, brief, strict=True)]


def by_task(title: str, summary: Summary, columns: dict[str, Result]) -> list[Table]:
    """Pass rates, with a column for each of the pooled rows given and a line for each task and total."""
    pooled = list(columns.values())
    cells = {(row.model, row.test_type, row.task): row for row in summary.results}
    grid = {task: [cells.get((each.model, each.test_type, task)) for each in pooled] for task in summary.tasks}
    grid = {task: rows for task, rows in grid.items() if any(rows)}
    if not any(row.n for row in pooled):
        return []
    sums = [[_POOLED, *map(_pass_rate, pooled)]]
    sums += [[name, *(_total(name, row) for row in pooled)] for name in _totals_in(pooled)]
    size = case_range(max(row.n for row in rows if row) for rows in grid.values())
    lines = [[task, *map(_pass_rate, rows)] for task, rows in grid.items()]
    note = f"{size} a task. {_totals_note(pooled)}".strip()
    # The overview has the pooled rates. A benchmark's own totals are worth their lines only if all its tasks were run.
    whole = [line for line in sums[1:] if line[1] != MISSING and not line[1].endswith("~")]
    brief_note = _totals_note(pooled) if whole else ""
    brief = Table("", ["pass rate (%) by task", *columns], lines + whole, brief_note, totals=len(whole))
    return [Table(title, ["task", *columns], lines + sums, note, totals=len(sums), brief=brief)]


def totals(summary: Summary, model: str) -> list[Table]:
    rows = summary.pooled(model)
    columns: dict[str, Callable[[Result], str]] = {"test type": lambda row: row.test_type, _POOLED: _pass_rate}
    columns |= {name: partial(_total, name) for name in _totals_in(rows)}
    return tabulate(f"{model}: totals (%)", rows, columns, _totals_note(rows)) if _totals_in(rows) else []


def key_figures(summary: Summary, model: str) -> list[tuple[str, str, str]]:
    """The originals' totals, each as its name, its value and a figure to compare it with."""
    row = next((row for row in summary.pooled(model) if row.perturbation == ORIGINAL and row.n), None)
    if row is None:
        return []
    if row.lacks_targets:
        answered = ("answered as written", percent(row.pass_rate), "the cases have no targets")
        return [answered, ("never changed", percent(row.worst_case), "in any variant")]
    figures = [("as written, pooled", percent(row.pass_rate), f"guessing {percent(row.chance)}")]
    if row.bbh_score is not None:
        missing = (row.bbh_missing_algorithmic or 0) + (row.bbh_missing_language or 0)
        context = f"{missing} of 27 task files missing" if missing else f"human raters {percent(scores.HUMAN_MEAN)}"
        figures.append(("BBH 23-task mean", percent(row.bbh_score), context))
    if row.bbeh_score is not None:
        figures.append(("BBEH harmonic mean", points(row.bbeh_score), "the paper's headline"))
    if any(each.perturbed and each.pairs for each in summary.pooled(model)):
        figures.append(("always right", percent(row.worst_case), "as written and in every variant"))
    return figures


def across_models(summary: Summary, models: Mapping[str, str]) -> list[Table]:
    """Test types by models, for a run with too many models to give each a table. `models` has their headings."""
    rows = {(row.test_type, row.model): row for row in summary.pooled()}
    figures: list[tuple[str, Callable[[Result], str], str]] = [
        (f"Pass rate (%), {_POOLED}", _pass_rate, ""),
        ("Drop, in points", _drop, "Against the same cases as written. * marks a significant change."),
        ("Drop in the right answer's probability, in points", _probability_with_interval, "With its 95% interval."),
    ]
    note = _totals_note(list(rows.values()))
    figures += [(f"{name} (%)", partial(_total, name), note) for name in _totals_in(rows.values())[:1]]
    tables = []
    for title, figure, note in figures:
        lines = [[each, *(figure(rows[each, model]) for model in models)] for each in summary.test_types]
        if lines := [line for line in lines if set(line[1:]) != {MISSING}]:
            tables.append(Table(title, ["test type", *models.values()], lines, note))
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
    return tabulate(f"{model}: pass rate by metric", summary.test_types, columns, note) + tabulate(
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
