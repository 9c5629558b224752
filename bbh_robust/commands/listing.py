"""What there is to choose from."""

from typing import NamedTuple

from bbh_robust.core.errors import unknown

KINDS = ("perturbations", "tasks", "datasets", "metrics", "prompts")


class Choice(NamedTuple):
    name: str
    group: str
    description: str


def choices(kind: str, *, dataset: str = "bbh") -> list[Choice]:
    """The perturbations, tasks (of a built-in dataset), datasets, metrics or prompts."""
    match kind:
        case "perturbations":
            from bbh_robust.suite import describe_perturbations

            return [
                Choice(name, family, text + (f" Also: {', '.join(aliases)}." if aliases else ""))
                for name, family, aliases, text in describe_perturbations()
            ]
        case "tasks":
            from bbh_robust.benchmarks import task_names
            from bbh_robust.benchmarks.bbeh.tasks import BBEH_TASKS
            from bbh_robust.benchmarks.bbh.tasks import BBH_TASKS

            tasks = [{**BBH_TASKS, **BBEH_TASKS}[name] for name in sorted(task_names(dataset))]
            return [Choice(task.name, dataset, " or ".join(task.choices) or task.kind.value) for task in tasks]
        case "datasets":
            from bbh_robust.benchmarks import DATASETS

            return [Choice(name, kind, text) for name, text in DATASETS.items()]
        case "metrics":
            from bbh_robust.core.plugins import plugin_names
            from bbh_robust.grading import METRICS

            installed = dict.fromkeys(plugin_names("metrics"), "From an installed plug-in.")
            return [Choice(name, kind, text) for name, text in {**METRICS, **installed}.items()]
        case "prompts":
            from bbh_robust.suite.prompts import PROMPT_STYLES

            return [Choice(name, kind, text) for name, text in PROMPT_STYLES.items()]
    raise unknown("list", kind, KINDS)
