"""Builds each model's table: a row for each test type and task, and a pooled row for each test type."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

from bbh_robust.analysis import scores, stats
from bbh_robust.analysis.correction import Corrected, RowId, corrected
from bbh_robust.analysis.outcomes import Cell, Sheet
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.tally import Tally
from bbh_robust.core.provenance import Coverage
from bbh_robust.core.records import AS_WRITTEN, ORIGINAL, REPEAT, TestType
from bbh_robust.runs.info import RunInfo


def labelled_test_types(info: RunInfo, sheets: Iterable[Sheet]) -> dict[TestType, str]:
    """Every test type of a run with its label: the original, the control, then the rest as they were asked for."""
    planned = [TestType(part.perturbation, part.rate) for part in info.coverage]
    found = {test_type for sheet in sheets for test_type in sheet}
    names = [ORIGINAL, REPEAT, *dict.fromkeys(name for name, _ in planned), *sorted({name for name, _ in found})]
    test_types = sorted({*planned, *found}, key=lambda each: (names.index(each.perturbation), each.rate or 0))
    sweep = len({name for name, _ in test_types}) < len(test_types)
    return {test_type: test_type.label(sweep) for test_type in test_types}


def result_tables(
    info: RunInfo, sheets: Mapping[str, Sheet], labels: Mapping[TestType, str]
) -> dict[str, list[Result]]:
    """Each model's table. They are built together, since one correction covers the tests of them all."""
    has_targets = info.spec.questions.has_targets
    rows: dict[RowId, Result] = {}
    tallies: dict[RowId, Tally] = {}
    for (model, sheet), (test_type, label) in product(sheets.items(), labels.items()):
        of_tasks = _tallies(info, model, sheet, test_type)
        pooled = Tally.pool(of_tasks.values())
        by_task = [tally.result(model, test_type, label, task, has_targets) for task, tally in of_tasks.items()]
        total = _with_totals(pooled.result(model, test_type, label, None, has_targets), by_task, info)
        rows |= {RowId(model, label, row.task): row for row in (total, *by_task)}
        tallies |= {RowId(model, label, task): tally for task, tally in (*of_tasks.items(), (None, pooled))}
    of_accuracy = corrected({place: tally.shift() for place, tally in tallies.items()})
    of_probability = corrected({place: tally.probability_shift() for place, tally in tallies.items()})
    tables: dict[str, list[Result]] = {model: [] for model in sheets}
    for place, row in rows.items():
        row = _with_test(row, of_accuracy[place], rows.get(place._replace(test_type=REPEAT)))
        tables[row.model].append(_with_probability_test(row, of_probability[place].p_adjusted))
    return tables


def _tallies(info: RunInfo, model: str, sheet: Sheet, test_type: TestType) -> dict[str, Tally]:
    cells = sheet.get(test_type, {})
    coverage = {part.task: part for part in info.coverage if (part.perturbation, part.rate) == test_type}
    if any(arm.label == model and test_type.perturbation in arm.inapplicable for arm in info.spec.arms):
        coverage = {task: Coverage(*test_type, task, part.cases, 0, 0, 0) for task, part in coverage.items()}
    tallies = {task: Tally.of(cells.get(task, Cell()), coverage.get(task)) for task in sorted({*cells, *coverage})}
    if test_type == AS_WRITTEN:
        for task, cell in cells.items():
            tallies[task].always_right = len(cell.outcomes.keys() - _ever_wrong(sheet, task))
    return tallies


def _ever_wrong(sheet: Sheet, task: str) -> Collection[int]:
    cells = (cells[task] for test_type, cells in sheet.items() if task in cells and test_type.perturbation != REPEAT)
    return {index for cell in cells for index, outcome in cell.outcomes.items() if outcome.correct < 1}


def _with_totals(pooled: Result, by_task: Sequence[Result], info: RunInfo) -> Result:
    rates = {row.task: row.pass_rate for row in by_task if row.task is not None and row.pass_rate is not None}
    pooled = replace(pooled, tasks=len(rates))
    if info.signature.dataset == "bbh":
        means = scores.bbh_scores(rates)
        return replace(
            pooled,
            bbh_score=means.overall,
            bbh_algorithmic=means.algorithmic,
            bbh_language=means.language,
            bbh_missing_algorithmic=means.missing_algorithmic,
            bbh_missing_language=means.missing_language,
        )
    if info.signature.dataset == "bbeh" and len(rates) == scores.BBEH_TASKS:
        asked = pooled.n + pooled.excluded + (pooled.not_applicable or 0)
        if asked >= sum(info.task_sizes.values()):
            return replace(pooled, bbeh_score=scores.bbeh_score(rates.values()))
    return pooled


def _with_test(row: Result, test: Corrected, control: Result | None) -> Result:
    if not row.pairs:
        return row
    if control and control.pairs:
        row = replace(row, repeat_drop=control.drop, repeat_flip_rate=control.flip_rate)
    detectable = stats.detectable_drop(row.pairs, row.wrong_to_right or 0, test.tests)
    significant = test.p_adjusted < stats.ALPHA
    return replace(row, p_adjusted=test.p_adjusted, significant=significant, detectable_drop=detectable)


def _with_probability_test(row: Result, p_adjusted: float) -> Result:
    if not row.probability_pairs:
        return row
    return replace(row, probability_p_adjusted=p_adjusted, probability_significant=p_adjusted < stats.ALPHA)
