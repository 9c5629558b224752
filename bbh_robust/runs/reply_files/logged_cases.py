"""Matches the logs of other tools with the dataset. Their copies of BBH have repaired a few cases."""

import re
from collections import defaultdict
from dataclasses import replace

from rapidfuzz.fuzz import ratio

from bbh_robust.benchmarks.benchmark import Dataset
from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import Case
from bbh_robust.core.tasks import AnswerKind
from bbh_robust.runs.reply_files.row import Row

_LAYOUT = re.compile(r"Options:(?:\n- .*)*|\s+")
_FEW_REPAIRS = 5
_LEAST_LIKENESS = 75  # Of a repaired question to ours, out of 100.


def with_logged_cases(rows: list[Row], dataset: Dataset) -> tuple[list[Row], Dataset, list[str]]:
    """The rows at their cases, the dataset with the logs' own question and target where those differ, and a notice."""
    if not any(row.run is not None and row.original for row in rows):
        return rows, dataset, []
    ours = {(case.task, case.index): case for case in dataset.cases}
    by_wording = {_wording(case.input): case for case in reversed(dataset.cases)}
    theirs: dict[tuple[str, int], Case] = {}
    strays: list[Row] = []
    placed, reworded, logged = [], {}, set()
    for row in rows:
        if row.run is None or not row.original:
            placed.append(row)
            continue
        wording, case = _wording(row.original), ours.get((row.task, row.position))
        if case is None or _wording(case.input) != wording:
            case = by_wording.get(wording, case)
        if case is None:
            strays.append(row)
            continue
        key, question = (case.task, case.index), case.input
        logged.add(key)
        if _wording(question) != wording:
            question = row.original
            if not case.defective:
                reworded[key] = row
        target = _target(row.target, case, dataset.tasks[case.task].kind)
        if (question, target) != (case.input, case.target):
            theirs[key] = case._replace(input=question, target=target, defective=False)
        placed.append(row._replace(task=case.task, position=case.index, original=None, input=question, target=target))
    unlike = [row for key, row in reworded.items() if ratio(row.original or "", ours[key].input) < _LEAST_LIKENESS]
    foreign = [*strays, *(reworded.values() if len(reworded) > _FEW_REPAIRS else unlike)]
    if len(foreign) > (len(logged) + len(strays)) / 2 and not (strays and logged - reworded.keys()):
        raise UsageError(
            f"{foreign[0].place}: this question and most others in the log are not those of {dataset.name}. "
            "If the replies are to other questions, name those with --dataset."
        )
    notices = [f"Replies to questions that {dataset.name} lacks were left out ({len(strays):,})."] if strays else []
    if theirs:
        names = ", ".join(f"{task} {index}" for task, index in sorted(theirs)[:3]) + (", ..." if len(theirs) > 3 else "")
        notices.append(
            f"Cases whose question or target differs in the log from {dataset.name}'s were graded by the log's own "
            f"({len(theirs):,}): {names}."
        )
    return placed, replace(dataset, cases=tuple((ours | theirs).values())), notices


def of_latest_runs(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """Where a tool logged one model on one task several times, only the last run counts."""
    runs: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in rows:
        if row.run is not None:
            runs[row.model, row.task].add(row.run)
    repeated = sorted({task for (_, task), times in runs.items() if len(times) > 1})
    notice = (
        f"Of tasks that were run more than once, only the latest run was graded ({len(repeated)}): "
        f"{', '.join(repeated[:3])}{', ...' if len(repeated) > 3 else ''}. To grade an earlier run, name its files alone."
    )
    latest = [row for row in rows if row.run is None or row.run == max(runs[row.model, row.task])]
    return latest, [notice] if repeated else []


def _wording(question: str) -> str:
    return _LAYOUT.sub("", question)


def _target(logged: str | None, case: Case, kind: AnswerKind) -> str:
    """The log's target, spelled as ours are."""
    target = (logged or "").strip()
    if kind is AnswerKind.OPTION and re.fullmatch("[A-Z]", target):
        target = f"({target})"
    return case.target if target.casefold() in ("", case.target.casefold()) else target
