"""Builds one model's table: a row for each test type and task, and a pooled row for each test type."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from bbh_robust.analysis import scores, stats
from bbh_robust.analysis.outcomes import Cell, Sheet
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.tally import Tally
from bbh_robust.core.provenance import Coverage
from bbh_robust.core.records import AS_WRITTEN, ORIGINAL, REPEAT, TestType
from bbh_robust.runs.info import RunInfo

_Place = tuple[str, str | None]  # A test type's label, and a task or None for the pool.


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
    tallies: dict[_Place, Tally] = {}
    for test_type, label in labels.items():
        of_tasks = _tallies(info, model, sheet, test_type)
        pooled = Tally.pool(of_tasks.values())
        by_task = [tally.result(model, test_type, label, task) for task, tally in of_tasks.items()]
        rows += [_with_totals(pooled.result(model, test_type, label, None), by_task, info), *by_task]
        tallies |= {(label, task): tally for task, tally in (*of_tasks.items(), (None, pooled))}
    adjusted, family = _corrected({place: tally.shift() for place, tally in tallies.items()})
    of_probability, _ = _corrected({place: tally.probability_shift() for place, tally in tallies.items()})
    controls = {row.task: row for row in rows if row.perturbation == REPEAT}
    rows = [_with_test(row, adjusted[row.test_type, row.task], family, controls.get(row.task)) for row in rows]
    return [_with_probability_test(row, of_probability[row.test_type, row.task]) for row in rows]


def _corrected(shifts: Mapping[_Place, stats.Shift | None]) -> tuple[dict[_Place, float], int]:
    """Each p-value, corrected for the number of tests, and that number."""
    paired = [place for place, shift in shifts.items() if shift and place[1] is not None]
    tasks = Counter(label for label, _ in paired)
    # A pool of one task is the same test again, and must not be corrected for twice.
    sole_task: dict[_Place, _Place] = {(label, None): (label, task) for label, task in paired if tasks[label] == 1}
    tests = {place: shift for place, shift in shifts.items() if place not in sole_task}
    adjusted = dict(zip(tests, stats.holm(list(tests.values())), strict=True))
    adjusted |= {pool: adjusted[task] for pool, task in sole_task.items()}
    return adjusted, sum(map(stats.testable, tests.values()))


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


def _with_test(row: Result, p_adjusted: float, family: int, control: Result | None) -> Result:
    if not row.pairs:
        return row
    if control and control.pairs and row.perturbed:
        flips = (control.right_to_wrong or 0) + (control.wrong_to_right or 0)
        row = replace(row, repeat_drop=control.drop, repeat_flip_rate=flips / control.pairs)
    detectable = stats.detectable_drop(row.pairs, row.wrong_to_right or 0, family)
    return replace(row, p_adjusted=p_adjusted, significant=p_adjusted < stats.ALPHA, detectable_drop=detectable)


def _with_probability_test(row: Result, p_adjusted: float) -> Result:
    if not row.probability_pairs:
        return row
    return replace(row, probability_p_adjusted=p_adjusted, probability_significant=p_adjusted < stats.ALPHA)
