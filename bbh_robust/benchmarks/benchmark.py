"""The record that every source of cases returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bbh_robust.core.records import Case
from bbh_robust.core.tasks import Task


@dataclass(frozen=True)
class Dataset:
    name: str  # "bbh", "bbeh", "bbeh-mini", "fresh", or a file's name.
    revision: str  # Where it is equal, a task and an index name the same question.
    tasks: Mapping[str, Task]
    cases: tuple[Case, ...]  # Grouped by task, in the order of their indices.
    notices: tuple[str, ...] = ()  # What every report must say about these cases.
    task_sizes: Mapping[str, int] = field(default_factory=dict)  # Before any limit, and with defective cases.
