"""Builds a dataset from a user's file or folder."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from bbh_robust.benchmarks.benchmark import Dataset
from bbh_robust.benchmarks.user_files.columns import USUAL_NAMES
from bbh_robust.benchmarks.user_files.files import find_files, is_workbook, read_entries
from bbh_robust.benchmarks.user_files.kinds import check_kind, choices_of, doubts, fits, infer_kind
from bbh_robust.benchmarks.user_files.limits import MAX_CASES, MAX_TASKS, MAX_TOTAL_TEXT
from bbh_robust.benchmarks.user_files.option_targets import names_an_option, option_targets
from bbh_robust.benchmarks.user_files.protection import user_payload, whole_matches
from bbh_robust.benchmarks.user_files.questions import Question, make_question
from bbh_robust.core.errors import UsageError, unknown
from bbh_robust.core.records import Case
from bbh_robust.core.tasks import AnswerKind, Task
from bbh_robust.settings.options import FileOptions


def load_user_files(path: Path, options: FileOptions, published_tasks: Mapping[str, Task]) -> Dataset:
    _check_options(options)
    payload = user_payload(options.subject_pattern)
    also_keep = whole_matches(options.protect_pattern, "--protect-pattern")
    notices: list[str] = []
    files = find_files(path, notices)
    if options.sheet is not None and not any(map(is_workbook, files)):
        raise UsageError(f"--sheet is for .xlsx files, and {path} has none. Leave it out.")
    by_task = _group(question for file in files for question in _read_questions(file, options, notices))
    kinds = _set_kinds(options, by_task)
    tasks = {}
    cases: list[Case] = []
    for name, questions in by_task.items():
        task = _task(name, published_tasks.get(name), questions, kinds.get(name), notices)
        protection = replace(
            task.protection,
            payload=(*task.protection.payload, *payload),
            also_keep=also_keep,
            unvetted=True,
            language=options.language or "en",
        )
        tasks[name] = replace(task, protection=protection)
        cases += _cases(questions, task)
    # The slash keeps a folder named bbh from passing for the benchmark.
    name = f"{path.resolve().name}/" if path.is_dir() else path.name
    return Dataset(name, _revision(cases), tasks, tuple(cases), tuple(notices))


def _check_options(options: FileOptions) -> None:
    for role in options.column.keys() - USUAL_NAMES.keys():
        raise unknown("column role", role, USUAL_NAMES)
    for kind in set(options.answer_kind.values()) - set(AnswerKind):
        raise unknown("answer kind", kind, AnswerKind)


def _read_questions(file: Path, options: FileOptions, notices: list[str]) -> list[Question]:
    questions = list(_within_limits(map(make_question, read_entries(file, options, notices))))
    if not questions:
        raise UsageError(f"{file.name} has no questions. Add a row or an object for each.")
    labels = iter(option_targets([question for question in questions if question.has_choices]))
    return [question._replace(target=next(labels)) if question.has_choices else question for question in questions]


def _within_limits(questions: Iterable[Question]) -> Iterator[Question]:
    length = 0
    for count, question in enumerate(questions, 1):
        length += len(question.input) + len(question.target)
        if count > MAX_CASES or length > MAX_TOTAL_TEXT:
            limit = f"{MAX_CASES:,} cases" if count > MAX_CASES else f"{MAX_TOTAL_TEXT:,} characters in all"
            raise UsageError(f"{question.place}: over the limit of {limit}. Split the dataset.")
        yield question


def _group(questions: Iterable[Question]) -> dict[str, list[Question]]:
    """By task, under the first spelling of names that differ only in letter case."""
    groups: dict[str, list[Question]] = {}
    for question in _within_limits(questions):
        groups.setdefault(question.task.casefold(), []).append(question)
        if len(groups) > MAX_TASKS:
            raise UsageError(f"{question.place}: over the limit of {MAX_TASKS:,} tasks. Is that the right column?")
    return {group[0].task: group for group in groups.values()}


def _set_kinds(options: FileOptions, tasks: Iterable[str]) -> dict[str, AnswerKind]:
    names = {task.casefold(): task for task in tasks}
    kinds: dict[str, AnswerKind] = {}
    for name, kind in sorted(options.answer_kind.items()):  # The empty name comes first, so the others override it.
        if name and name.casefold() not in names:
            raise unknown("task", name, names.values())
        kinds |= dict.fromkeys([names[name.casefold()]] if name else names.values(), AnswerKind(kind))
    return kinds


def _task(
    name: str, published: Task | None, questions: Sequence[Question], kind: AnswerKind | None, notices: list[str]
) -> Task:
    """A task with a published task's name keeps that one's protection, and its kind too where the answers agree."""
    task = published or Task(name, AnswerKind.TEXT)
    if kind is not None:
        check_kind(questions, kind)
    elif published and _answers_like(task, questions):
        return task
    else:
        kind = infer_kind(questions)
        notices += doubts(questions, kind)
    return replace(task, kind=kind, choices=choices_of(questions) if kind is AnswerKind.CHOICE else ())


def _answers_like(task: Task, questions: Sequence[Question]) -> bool:
    choices = {choice.casefold() for choice in task.choices}
    agreeing = [q for q in questions if fits(q, task.kind) and (not choices or q.target.casefold() in choices)]
    return len(agreeing) >= 0.95 * len(questions)  # Not all: BBH itself has a few targets that are no option.


def _cases(questions: Sequence[Question], task: Task) -> Iterator[Case]:
    """A target stays as typed, but becomes a label where it names one of the question's own options."""
    listing = [q for q in questions if task.kind is AnswerKind.OPTION and not q.has_choices and names_an_option(q)]
    labels = dict(zip(listing, option_targets(listing), strict=True))
    for index, question in enumerate(questions):
        yield Case(task.name, index, question.input, labels.get(question, str(question.target)))


def _revision(cases: Iterable[Case]) -> str:
    """Made from the cases, so that it stays the same when a file is saved in another form."""
    digest = sha256()
    for case in cases:
        digest.update(f"{case.task}\0{case.input}\0{case.target}\0".encode())
    return digest.hexdigest()[:12]
