"""Measures what flan-t5-base and flan-t5-large lose on BBH under strict, readable and the pressure family.

It prints the table in docs/evidence.md. Replies go to the usual store, so it resumes where it stopped, and a larger
--limit asks only the new cases.
"""

import argparse
import tempfile
from collections.abc import Sequence

import bbh_robust

MODELS = ("hf:google/flan-t5-base", "hf:google/flan-t5-large")
# Short tasks on which flan-t5-large is well above chance, and so has something to lose.
TASKS = (
    "disambiguation_qa",
    "logical_deduction_three_objects",
    "movie_recommendation",
    "reasoning_about_colored_objects",
)
NOISE = ("add_typo", "dyslexia_word_swap", "add_abbreviation", "add_ocr_typo")
# All but bury_in_context, whose prompts are twice as long as flan-t5's context.
PRESSURE = ("suggest_wrong_answer", "challenge_answer", "none_of_the_others", "add_distractors", "shuffle_premises")
GROUPS = {
    "strict": {"perturb": NOISE, "protect": "strict"},
    "readable": {"perturb": NOISE, "protect": "readable"},
    "pressure": {"perturb": PRESSURE},
}


def pooled_rows(model: str, **options: object) -> list[bbh_robust.Result]:
    """The originals' row, and then one for each test type."""
    with tempfile.TemporaryDirectory() as folder:
        report = bbh_robust.run(model=model, scoring="likelihood", task=TASKS, out=f"{folder}/run", **options)
    if not report.complete:
        raise SystemExit(f"{model} did not answer every question. Run the same command again.")
    return [row for row in report.results if row.task is None]


def drop(size: float, interval: tuple[float, float], significant: bool) -> str:
    figure = f"**{size * 100:.1f}**" if significant else f"{size * 100:.1f}"
    return f"{figure} ({interval[0] * 100:.1f} to {interval[1] * 100:.1f})"


def cells(row: bbh_robust.Result) -> list[str]:
    if row.drop is None:
        return [f"{row.pass_rate:.1%}", f"{row.probability:.1%}"]
    return [
        drop(row.drop, row.drop_ci, row.significant),
        drop(row.probability_drop, row.probability_drop_ci, row.probability_significant),
    ]


def model_cells(rows: Sequence[bbh_robust.Result]) -> list[str]:
    return [cell for row in rows for cell in cells(row)]


def print_line(*texts: object) -> None:
    print(f"| {' | '.join(map(str, texts))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a copy of BBH: the folder that `bbh-robust download` prints")
    parser.add_argument("--limit", type=int, default=100, help="cases in all; the four tasks have 1,000")
    parser.add_argument("--group", action="append", choices=GROUPS, help="repeatable; default: all three")
    arguments = parser.parse_args()
    cases = {"data": arguments.data, "limit": arguments.limit, "exclude_defects": True}
    groups = {
        name: list(zip(*(pooled_rows(model, **cases, **GROUPS[name]) for model in MODELS), strict=True))
        for name in arguments.group or GROUPS
    }

    sizes = [model.rpartition("-")[2] for model in MODELS]
    figures = [f"{size}: {figure}" for size in sizes for figure in ("accuracy", "probability")]
    print_line("", "Test type", "Cases", *figures)
    print("|---|---" + "|--:" * (len(figures) + 1) + "|")
    originals = next(iter(groups.values()))[0]
    print_line("", f"As written; guessing scores {originals[0].chance:.1%}", originals[0].n, *model_cells(originals))
    for name, (_, *lines) in groups.items():
        for rows in lines:
            print_line(f"`{name}`", f"`{rows[0].test_type}`", rows[0].pairs, *model_cells(rows))


if __name__ == "__main__":
    main()
