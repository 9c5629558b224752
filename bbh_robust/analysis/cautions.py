"""Plain warnings for where a number means little."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from bbh_robust.analysis.result import Result
from bbh_robust.analysis.wording import counted, listed, percent, points
from bbh_robust.core.provenance import RunInfo
from bbh_robust.core.records import ORIGINAL, REPEAT, Failure

_COARSE_DROP = 0.1  # A run that would miss a drop of this size is too small to reassure anyone.
_COARSE_TASK_DROP = 0.25
_MANY_TRUNCATED = 0.02
_FEWEST_UNREADABLE = 3


@dataclass(frozen=True)
class Caution:
    kind: str
    model: str
    message: str


def notices(info: RunInfo) -> list[str]:
    """What a reader must know before any number."""
    found = [f"Partial run. {info.partial}"] if info.partial else []
    found += data_notices(info)
    if info.signature.expected == "original":
        found.append(
            "With --expected original, a perturbed pass rate is agreement with the model's own answer to the "
            "original, right or wrong. Drops and flips are still measured against the targets."
        )
    return found


def data_notices(info: RunInfo) -> list[str]:
    """The notices that are about the questions, and so hold for a comparison too."""
    found = list(info.notices)
    if info.signature.dataset != "bbh" and not any("not BBH" in notice for notice in found):
        found.append(f"These are not BBH scores: the cases come from {info.signature.dataset}.")
    if info.signature.protect == "none":
        found.append(
            "With --protect none, answers may have changed: an edit can alter what is right, "
            "so part of any drop may not be the model's doing."
        )
    return found


def cautions(model: str, rows: Sequence[Result]) -> list[Caution]:
    return [Caution(kind, model, message) for kind, check in _CHECKS.items() for message in check(model, rows)]


def _reference_rows(rows: Sequence[Result]) -> list[Result]:
    """The rows, pooled one first, that say how able a model is: the originals, or else the first test type it has."""
    test_type = next((row.test_type for row in rows if row.n), None)
    return [row for row in rows if row.test_type == test_type and row.n]


def _at_chance(model: str, rows: Sequence[Result]) -> Iterator[str]:
    reference = _reference_rows(rows)
    if reference and reference[0].at_chance:
        yield (
            f"{model} is at chance, as far as {counted(reference[0].n, 'case')} can tell: it passes "
            f"{percent(reference[0].pass_rate)}, and guessing {percent(reference[0].chance)}. "
            "It has little to lose, so a small drop does not show robustness."
        )
    elif tasks := [row.task for row in reference if row.task and row.at_chance]:
        yield f"{model} is at chance on {listed(tasks)}, so drops there mean little."


def _constant_answer(model: str, rows: Sequence[Result]) -> Iterator[str]:
    reference = _reference_rows(rows)
    if reference and reference[0].constant_answer is not None:
        yield f'{model} gives one answer throughout: "{reference[0].constant_answer[:40]}".'
    elif tasks := [row.task for row in reference if row.task and row.constant_answer is not None]:
        yield f"{model} gives one answer throughout {listed(tasks)}, whatever the question."


def _few_cases(model: str, rows: Sequence[Result]) -> Iterator[str]:
    paired = [row for row in rows if row.perturbed and row.pairs]
    pooled = [row for row in paired if row.task is None]
    if not pooled:
        return
    overall = median(row.detectable_drop or 1 for row in pooled)
    per_task = median(row.detectable_drop or 1 for row in paired if row.task is not None)
    cases = counted(max(row.pairs for row in pooled), "case")
    if overall >= 1:
        yield f"Too few cases: with {cases}, this run could not have detected a drop of any size in {model}."
    elif overall > _COARSE_DROP:
        yield (
            f"Too few cases for a small drop: with {cases}, this run could have detected a drop of about "
            f"{overall * 100:.0f} points or more in {model}. Run more cases to see smaller ones."
        )
    elif per_task > _COARSE_TASK_DROP:
        within = "no drop at all" if per_task >= 1 else f"only one of about {per_task * 100:.0f}"
        yield (
            f"Too few cases a task: this run could have detected a pooled drop of about {overall * 100:.0f} points "
            f"in {model}, but {within} within a task."
        )


def _unreadable_drop(model: str, rows: Sequence[Result]) -> Iterator[str]:
    suspect = [
        row
        for row in rows
        if (row.task is None or row.significant)
        and 0 < (row.drop or 0) < 2 * (row.unreadable_drop or 0)
        and round((row.unreadable_drop or 0) * row.pairs) >= _FEWEST_UNREADABLE
    ]
    pooled = [row.test_type for row in suspect if row.task is None]
    if places := pooled + [f"{row.test_type} on {row.task}" for row in suspect if row.test_type not in pooled]:
        yield (
            f"The drop of {model} under {listed(places)} is made mostly of unreadable or truncated replies, "
            "not of wrong answers. Read some of them before blaming its reasoning."
        )


def _truncated(model: str, rows: Sequence[Result]) -> Iterator[str]:
    pooled = [row for row in rows if row.task is None]
    count = sum(row.failure_counts.get(Failure.TRUNCATED, 0) for row in pooled)
    in_one_cell = (row.failure_counts.get(Failure.TRUNCATED, 0) >= max(5, row.n / 5) for row in rows)
    if count and (count >= _MANY_TRUNCATED * sum(row.n for row in pooled) or any(in_one_cell)):
        yield (
            f"{counted(count, 'reply', 'replies')} of {model} reached the token limit before an answer, and "
            "counted as failed (TRUNCATED). Raise --max-tokens."
        )


def _excluded(model: str, rows: Sequence[Result]) -> Iterator[str]:
    if count := sum(row.excluded for row in rows if row.task is None):
        yield (
            f"The scores of {model} leave out {counted(count, 'reply', 'replies')}, for errors that are not the "
            "model's. The same command tries again."
        )


def _unstable(model: str, rows: Sequence[Result]) -> Iterator[str]:
    control = next((row for row in rows if row.perturbation == REPEAT and row.task is None), None)
    if control and control.significant:
        yield (
            f"Asked the same questions again, {model} moved by {points(abs(control.drop or 0))} points, which is "
            "more than noise. It may have changed since the originals were answered: ask again with --no-cache."
        )


def _unpaired(model: str, rows: Sequence[Result]) -> Iterator[str]:
    pooled = [row for row in rows if row.task is None and row.perturbation != ORIGINAL]
    if names := [row.test_type for row in pooled if row.n and not row.pairs]:
        yield f"{model} has no originals to pair with {listed(names)}, so no drop can be measured there."


_CHECKS: dict[str, Callable[[str, Sequence[Result]], Iterator[str]]] = {
    "at_chance": _at_chance,
    "constant_answer": _constant_answer,
    "few_cases": _few_cases,
    "unreadable_drop": _unreadable_drop,
    "truncated": _truncated,
    "excluded": _excluded,
    "unstable": _unstable,
    "unpaired": _unpaired,
}
