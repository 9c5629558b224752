"""New cases for BBH's algorithmic tasks, generated from a seed."""

from collections.abc import Sequence
from dataclasses import replace

from bbh_robust.benchmarks.bbh.tasks import BBH_TASKS
from bbh_robust.benchmarks.benchmark import Benchmark, Dataset
from bbh_robust.benchmarks.fresh.generation import DEFAULT_DIFFICULTY, FRESH_TASKS, generate
from bbh_robust.benchmarks.selection import share_out
from bbh_robust.settings.spec import Questions

_CASES_PER_TASK = 250  # As in BBH.


def _load(questions: Questions, chosen: Sequence[str], progress: bool) -> Dataset:
    total = questions.limit or _CASES_PER_TASK * len(chosen)
    counts = {name: count for name, count in share_out(total, dict.fromkeys(chosen, total)).items() if count}
    difficulty = DEFAULT_DIFFICULTY if questions.difficulty is None else questions.difficulty
    return replace(
        generate(seed=questions.seed, difficulty=difficulty, counts=counts),
        origin=f"were generated, from seed {questions.seed} at difficulty {difficulty}",
        task_sizes={name: max(counts.get(name, 0), _CASES_PER_TASK) for name in chosen},
    )


FRESH = Benchmark(
    "fresh",
    "New cases of BBH's algorithmic tasks, generated from the seed; needs no download",
    {name: BBH_TASKS[name] for name in FRESH_TASKS},
    _load,
    ("difficulty",),
)
