"""Builds one model's table: a row for each test type and task, and a pooled row for each test type."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from bbh_robust.analysis import scores, stats
from bbh_robust.analysis.outcomes import Cell, Sheet
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.tally import Tally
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


def model_results(info: RunInfo, model: str, sheet: Sheet, labels: Mapping[TestType, str]) -> list[Result]:
    rows: list[Result] = []
    tests: dict[tuple[str, str | None], stats.Shift | None] = {}
    sole_task: dict[tuple[str, str | None], tuple[str, str | None]] = {}
    for test_type, label in labels.items():
        tallies = _tallies(info, sheet, test_type)
        pooled = Tally.pool(tallies.values())
        by_task = [tally.result(model, test_type, label, task) for task, tally in tallies.items()]
        rows += [_with_totals(pooled.result(model, test_type, label, None), by_task, info), *by_task]
        tests |= {(label, task): tally.shift() for task, tally in tallies.items()}
        paired = [row.task for row in by_task if row.pairs]
        if len(paired) == 1:  # A pool of one task is the same test again, and must not be corrected for twice.
            sole_task[label, None] = label, paired[0]
        else:
            tests[label, None] = pooled.shift()
    adjusted = dict(zip(tests, stats.holm(list(tests.values())), strict=True))
    adjusted |= {pool: adjusted[task] for pool, task in sole_task.items()}
    family = sum(map(stats.testable, tests.values()))
    controls = {row.task: row for row in rows if row.perturbation == REPEAT}
    return [_with_test(row, adjusted[row.test_type, row.task], family, controls.get(row.task)) for row in rows]


def _tallies(info: RunInfo, sheet: Sheet, test_type: TestType) -> dict[str, Tally]:
    cells = sheet.get(test_type, {})
    coverage = {part.task: part for part in info.coverage if (part.perturbation, part.rate) == test_type}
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


def _with_test(row: Result, p_adjusted: float, family: int, control: Result | None) -> Result:
    if not row.pairs:
        return row
    if control and control.pairs and row.perturbed:
        flips = (control.right_to_wrong or 0) + (control.wrong_to_right or 0)
        row = replace(row, repeat_drop=control.drop, repeat_flip_rate=flips / control.pairs)
    detectable = stats.detectable_drop(row.pairs, row.wrong_to_right or 0, family)
    return replace(row, p_adjusted=p_adjusted, significant=p_adjusted < stats.ALPHA, detectable_drop=detectable)
