"""Chooses the tables of the text reports, so that a large run's finding is not buried under them."""

from bbh_robust.analysis.ranking import Ranking
from bbh_robust.reporting import model_tables, reading, run_tables, standings
from bbh_robust.reporting.arms import reference_tables
from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import Table

_MOST_TASK_COLUMNS = 20  # Over several models. Past this, the tasks are left to the page.
_MOST_DETAILED_MODELS = 2
_MOST_MODELS_IN_ALL_PAIRS = 3
_WORST_CELLS = 10


def main_tables(summary: Summary) -> list[Table]:
    return _score_tables(summary) + run_tables.suggestions(summary)


def _score_tables(summary: Summary) -> list[Table]:
    tables = _arm_tables(summary)
    if len(summary.test_types) == 1 and len(summary.models) > 1 and _tasks_fit(summary):
        columns = {place.model: summary.pooled(place.model)[0] for place in summary.standings}
        title = f"{summary.rate_name.capitalize()} by task (%), {summary.test_types[0]}"
        return tables + model_tables.by_task(title, summary, columns)
    if _tasks_fit(summary):
        for model in summary.models:
            columns = {row.test_type: row for row in summary.pooled(model)}
            tables += model_tables.overview(summary, model)
            tables += model_tables.by_task(f"{model}: {summary.rate_name} by task (%)", summary, columns)
        return tables
    if _detailed(summary):
        for model in summary.models:
            tables += model_tables.overview(summary, model) + model_tables.totals(summary, model)
    else:
        tables += model_tables.across_models(summary)
    return tables + run_tables.worst_cells(summary, _WORST_CELLS)


def _arm_tables(report: Summary | Comparison) -> list[Table]:
    if len(report.standings) < 2:
        return []
    return standings.table(report) + standings.worst_test_types(report) + reference_tables(report.contrasts)


def detail_tables(summary: Summary) -> list[Table]:
    tables = [] if _detailed(summary) else run_tables.failures(summary)
    for model in summary.models:
        if _detailed(summary):
            tables += model_tables.flips(summary, model) + model_tables.failures(summary, model)
        tables += model_tables.metrics(summary, model)
    return tables + reading.tables(summary.readings) + run_tables.reach(summary) + run_tables.usage(summary.info.usage)


def left_out(summary: Summary) -> list[str]:
    whole = _tasks_fit(summary) and _detailed(summary)
    return [] if whole else ["This is a summary: report.html and report.csv have every figure, task by task."]


def comparison_tables(comparison: Comparison) -> list[Table]:
    if comparison.ranking is None:
        return run_tables.gaps(comparison.gaps)
    tables = _arm_tables(comparison)
    return tables + _ranking_tables(comparison.ranking) + run_tables.differences_by_test_type(comparison.ranking)


def _tasks_fit(summary: Summary) -> bool:
    columns = len(summary.models) * len(summary.test_types)
    only_one = 1 in (len(summary.test_types), len(summary.models))
    return len(summary.tasks) <= model_tables.MOST_TASKS and (columns <= _MOST_TASK_COLUMNS or only_one)


def _detailed(summary: Summary) -> bool:
    return len(summary.models) <= _MOST_DETAILED_MODELS


def _ranking_tables(ranking: Ranking) -> list[Table]:
    many = len(ranking.standings) > _MOST_MODELS_IN_ALL_PAIRS
    return run_tables.sensitivity(ranking) + run_tables.differences(ranking, neighbours_only=many)
