"""Chooses the first run's model and tasks, on cases that the first run never reports.

It exits with 1 if the tasks that it chooses are not those in bbh_robust/commands/first_run.py. Replies go to the usual
store, so it resumes where it stopped.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import bbh_robust
from bbh_robust.commands.first_run import MOST_CASES, TASKS
from bbh_robust.settings.options import DEFAULT_MODEL

MODELS = (
    "hf:google/flan-t5-small",
    "hf:google/flan-t5-base",
    "hf:google/flan-t5-large",
    "hf:HuggingFaceTB/SmolLM2-135M-Instruct",
    "hf:HuggingFaceTB/SmolLM2-360M-Instruct",
)
OTHER_EASY_CASES = {"dataset": "fresh", "difficulty": 0, "seed": 1}  # The first run's seed is 0.
CASES_A_MODEL = 120
CASES_A_TASK = 120
SET_ASIDE_A_TASK = MOST_CASES // 2  # The first run shares its cases among two tasks or more.
OPEN_ANSWERS = ("brackets", "number", "words")


def ask(model: str, folder: Path, **questions: object) -> bbh_robust.Report:
    return bbh_robust.run(
        model=model, scoring="likelihood", perturb="none", out=folder / "run", quiet=True, **questions
    )


def compare_models(folder: Path) -> None:
    print(f"Models, on {CASES_A_MODEL} cases of difficulty 0")
    for model in MODELS:
        row = ask(model, folder, limit=CASES_A_MODEL, **OTHER_EASY_CASES).result()
        print(f"  {model:40} {row.pass_rate:4.0%} right, guessing {row.chance:.0%}", flush=True)


def write_other_bbh_cases(data: str, path: Path) -> int:
    """Writes the cases that can be ranked, less those that a first run on their task could report. Counts the tasks."""
    tasks = [task.name for task in bbh_robust.choices("tasks") if task.description not in OPEN_ANSWERS]

    def cases(**selection: object) -> set:
        suite = bbh_robust.perturb(data=data, task=tasks, perturb="none", originals=True, **selection)
        return {variant.case for variant in suite.variants}

    reported = cases(limit=SET_ASIDE_A_TASK * len(tasks))
    rows = [
        {"task": case.task, "input": case.input, "target": case.target}
        for case in sorted(cases(exclude_defects=True) - reported)
    ]
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    return len(tasks)


def choose_tasks(dataset: str, report: bbh_robust.Report) -> bool:
    """Ranks the tasks by how far the low end of the 95% interval is above chance."""
    rows = sorted((row for row in report.results if row.task), key=lambda row: row.chance - row.pass_rate_ci[0])
    print(f"Tasks of {dataset}, for {DEFAULT_MODEL}")
    for row in rows:
        low, high = row.pass_rate_ci
        print(f"  {row.task:40} {row.pass_rate:4.0%} of {row.n} ({low:.0%} to {high:.0%}), guessing {row.chance:.0%}")
    best = {row.task for row in rows[: len(TASKS[dataset])]}
    holds = best == set(TASKS[dataset])
    print(f"=> {', '.join(sorted(best))}: {'as in' if holds else 'NOT as in'} the first run", flush=True)
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a copy of BBH: the folder that `bbh-robust download` prints")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tasks = write_other_bbh_cases(data, folder / "bbh.jsonl")
        bbh = ask(DEFAULT_MODEL, folder, dataset=folder / "bbh.jsonl", limit=CASES_A_TASK * tasks)
        held = [choose_tasks("bbh", bbh)]
        tasks = len(bbh_robust.choices("tasks", dataset="fresh", difficulty=0))
        held.append(choose_tasks("fresh", ask(DEFAULT_MODEL, folder, limit=CASES_A_TASK * tasks, **OTHER_EASY_CASES)))
        compare_models(folder)
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
