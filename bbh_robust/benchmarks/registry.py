"""Finds a dataset by its name, and loads the part of it that was asked for."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bbh_robust.benchmarks.bbeh import loading as bbeh
from bbh_robust.benchmarks.bbeh.tasks import BBEH_TASKS
from bbh_robust.benchmarks.bbh import loading as bbh
from bbh_robust.benchmarks.bbh.tasks import BBH_TASKS
from bbh_robust.benchmarks.benchmark import Dataset
from bbh_robust.benchmarks.published.copies import Copy
from bbh_robust.benchmarks.published.fetching import fetch
from bbh_robust.benchmarks.published.releases import BBEH, BBH
from bbh_robust.benchmarks.selection import select_cases, select_tasks, share_out
from bbh_robust.benchmarks.user_files import FileOptions
from bbh_robust.core.errors import UsageError, unknown

DATASETS = {
    "bbh": "BIG-Bench Hard: 27 tasks, 6,511 cases, with the paper's three-shot prompts",
    "bbeh": "BIG-Bench Extra Hard: 23 tasks, 4,520 long cases",
    "bbeh-mini": "BIG-Bench Extra Hard's own sample of 460 cases",
    "fresh": "New cases of BBH's algorithmic tasks, generated from the seed; needs no download",
}
FRESH_CASES_PER_TASK = 250  # As in BBH.

_NO_FILE_OPTIONS = FileOptions()
_PUBLISHED = {  # The files, where in them a task is, and the loader.
    "bbh": (BBH, bbh.task_path, bbh.load_bbh),
    "bbeh": (BBEH, bbeh.task_path, bbeh.load_bbeh),
    "bbeh-mini": (BBEH, bbeh.task_path, bbeh.load_mini),
}


def load_dataset(
    name: str,
    *,
    data: Path | None = None,
    tasks: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    difficulty: int | None = None,
    exclude_defects: bool = False,
    file_options: FileOptions = _NO_FILE_OPTIONS,
    progress: bool = True,
) -> Dataset:
    """The selected tasks and cases of a built-in dataset, downloaded on first need, or of the file `name`."""
    if limit is not None and limit < 1:
        raise UsageError(f"--limit must be at least 1, not {limit}.")
    path = None if name in DATASETS else _user_path(name)
    _refuse_idle_options(name, data, difficulty, file_options)
    if path is not None:
        from bbh_robust.benchmarks.user_files.loading import load_user_files

        dataset = load_user_files(path, file_options)
        return select_cases(dataset, select_tasks(dataset.tasks, tasks), limit, exclude_defects)
    names = select_tasks(task_names(name), tasks, "bbh-robust list tasks" + f" --dataset {name}" * (name != "bbh"))
    if name == "fresh":
        return _generate(names, limit, seed, difficulty)
    release, task_path, load = _PUBLISHED[name]
    copy = Copy(release, data, progress=progress)
    present = names if tasks else [task for task in names if copy.has(task_path(task))] or names
    dataset = load(copy, present)
    if len(present) < len(names):
        notice = f"The local copy of {release.name} has only {len(present)} of its {len(names)} tasks."
        dataset = replace(dataset, notices=(*dataset.notices, notice))
    return select_cases(dataset, present, limit, exclude_defects)


def download(name: str, source: str | None = None, progress: bool = True) -> Path:
    """Cache a published dataset, from upstream or from `source`, a URL or folder with its layout. Returns where."""
    if name not in _PUBLISHED:
        raise unknown("dataset to download", name, _PUBLISHED)
    return fetch(_PUBLISHED[name][0], source, progress=progress, patient=True)


def task_names(name: str) -> tuple[str, ...]:
    """The tasks of a built-in dataset. Nothing is downloaded."""
    if name not in DATASETS:
        raise unknown("dataset", name, DATASETS)
    if name == "fresh":
        from bbh_robust.benchmarks.fresh import FRESH_TASKS

        return tuple(FRESH_TASKS)
    return tuple(BBH_TASKS if name == "bbh" else BBEH_TASKS)


def _user_path(name: str) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111  # Path's own raises for a name like ~nobody.
    if name and os.path.lexists(path):
        return path
    if path.suffix or len(path.parts) > 1:
        raise UsageError(f"no file or folder {name}. Check the path, or choose from: {', '.join(DATASETS)}.")
    raise unknown("dataset", name, DATASETS, "bbh-robust list datasets, or give the path of a file")


def _refuse_idle_options(name: str, data: Path | None, difficulty: int | None, file_options: FileOptions) -> None:
    """An option that would do nothing is a sign that the user meant another dataset."""
    if data is not None and name not in _PUBLISHED:
        raise UsageError(f"--data names a local copy of bbh or bbeh, and does not go with --dataset {name}.")
    if difficulty is not None and name != "fresh":
        raise UsageError("--difficulty is for generated cases. Add --dataset fresh, or leave it out.")
    if file_options != _NO_FILE_OPTIONS and name in DATASETS:
        raise UsageError("--column, --answer-kind, --protect-pattern and --sheet are for --dataset FILE only.")


def _generate(names: Sequence[str], limit: int | None, seed: int, difficulty: int | None) -> Dataset:
    from bbh_robust.benchmarks.fresh import DEFAULT_DIFFICULTY, generate

    total = limit or FRESH_CASES_PER_TASK * len(names)
    counts = {name: count for name, count in share_out(total, dict.fromkeys(names, total)).items() if count}
    dataset = generate(seed=seed, difficulty=DEFAULT_DIFFICULTY if difficulty is None else difficulty, counts=counts)
    return replace(dataset, task_sizes={name: max(counts.get(name, 0), FRESH_CASES_PER_TASK) for name in names})
