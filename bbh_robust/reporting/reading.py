"""What reports say of the rules that read the answers."""

from collections.abc import Iterator, Sequence

from bbh_robust.analysis.reading import Readings
from bbh_robust.grading.extraction.rules import GUESSES, IN_THINKING
from bbh_robust.reporting.cautions import Caution
from bbh_robust.reporting.table import Table, tabulate
from bbh_robust.reporting.wording import counted, number, percent


def tables(readings: Sequence[Readings]) -> list[Table]:
    rows = [(each, rule) for each in readings for rule in each.read_by]
    columns = {
        "model": lambda row: row[0].model,
        "rule": lambda row: _label(row[1]),
        "answers": lambda row: number(row[0].read_by[row[1]]),
        "share": lambda row: percent(row[0].read_by[row[1]] / sum(row[0].read_by.values())),
    }
    return tabulate("How the answers were read", rows, columns, labels=2)


def in_lines(readings: Sequence[Readings]) -> list[str]:
    return [
        f"Answers of {each.model} were read by: "
        f"{', '.join(f'{number(count)} {_label(rule)}' for rule, count in each.read_by.items())}."
        for each in readings
        if each.read_by
    ]


def cautions(readings: Sequence[Readings]) -> Iterator[Caution]:
    for each in readings:
        if each.leans_on_guesses:
            yield Caution(
                "guesswork",
                each.model,
                f"{number(each.guessed)} of the {counted(sum(each.read_by.values()), 'answer')} of {each.model} had to "
                "be guessed from prose. Check some by read_by in cases.jsonl, or use a prompt that asks for 'Answer:'.",
            )
        if each.only_thinking:
            yield Caution(
                "only_thinking",
                each.model,
                f"{counted(each.only_thinking, 'reply', 'replies')} of {each.model} held nothing but thinking, and "
                f"{number(each.read_by.get(IN_THINKING, 0))} of those ended in an answer that was graded. Check that "
                "the server does not put the whole reply in reasoning_content, or stop it early.",
            )


def _label(rule: str) -> str:
    return f"{rule} (a guess)" if rule in GUESSES else rule
