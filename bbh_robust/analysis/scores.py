"""The totals that the BBH and BBEH papers report."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean, harmonic_mean
from typing import NamedTuple

HUMAN_MEAN = 0.677  # The BBH paper's raters, as a 23-task mean.
HUMAN_BEST = 0.944
BBEH_TASKS = 23

_ALGORITHMIC_FILES = 15
_LANGUAGE_FILES = 12
_SIZED = ("logical_deduction", "tracking_shuffled_objects")
_ALGORITHMIC = frozenset(
    {
        *_SIZED,
        "boolean_expressions",
        "dyck_languages",
        "geometric_shapes",
        "multistep_arithmetic_two",
        "navigate",
        "object_counting",
        "temporal_sequences",
        "web_of_lies",
        "word_sorting",
    }
)


class BbhScores(NamedTuple):
    overall: float | None
    algorithmic: float | None
    language: float | None
    missing_algorithmic: int  # Task files, of which a task with sizes has three.
    missing_language: int


def bbh_scores(rates: Mapping[str, float]) -> BbhScores:
    """Unweighted means over the tasks present. The three sizes of a task are averaged first, and count once."""
    sizes = defaultdict(list)
    for task, rate in rates.items():
        sizes[next((family for family in _SIZED if task.startswith(family)), task)].append(rate)
    means = {task: fmean(values) for task, values in sizes.items()}

    def mean(tasks: Iterable[str]) -> float | None:
        values = [means[task] for task in tasks]
        return fmean(values) if values else None

    algorithmic, language = means.keys() & _ALGORITHMIC, means.keys() - _ALGORITHMIC
    missing_algorithmic = _ALGORITHMIC_FILES - sum(len(sizes[task]) for task in algorithmic)
    return BbhScores(
        mean(means), mean(algorithmic), mean(language), missing_algorithmic, _LANGUAGE_FILES - len(language)
    )


def bbeh_score(rates: Iterable[float]) -> float:
    """The harmonic mean of each task's accuracy in percent plus one, as a fraction. A perfect model gets 1.01."""
    return harmonic_mean([100 * rate + 1 for rate in rates]) / 100
