"""The message of a failed assertion in the user's own tests."""

from collections.abc import Sequence
from itertools import islice

from bbh_robust.core.records import Exchange, Verdict
from bbh_robust.reporting import run_tables
from bbh_robust.reporting.examples import Example, Kind, by_priority, edits_of, examples_by_cell
from bbh_robust.reporting.gate import gate_lines
from bbh_robust.reporting.screen import Screen
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.wording import clipped, listed

_WIDTH = 100
_MOST_CHECKS = 10
_MOST_CELLS = 5
_MOST_EXAMPLES = 3
_LONGEST_QUESTION = 300
_LONGEST_QUOTE = 40


def failure_message(summary: Summary, verdicts: Sequence[Verdict], exchanges: Sequence[Exchange]) -> str:
    """The gate's failed checks, the worst cells, and a few cases that flipped. If none did, wrong ones are shown."""
    screen = Screen(color=False, width=_WIDTH)
    lines = [*summary.finding, *summary.notices, *(caveat.message for caveat in summary.caveats)]
    if summary.gate:
        failed = [f"- {line}" for line in gate_lines(summary.gate, _MOST_CHECKS)]
        lines = [f"{summary.gate.verdict} {summary.gate.limits}", *failed, *lines]
    blocks = [screen.items(lines)]
    blocks += map(screen.table, run_tables.worst_cells(summary, _MOST_CELLS))
    cells = examples_by_cell(verdicts)
    worst = [cells[row.model, row.perturbation, row.rate, row.task] for row in summary.worst_cells() if row.task]
    wanted = (Kind.RIGHT_TO_WRONG,) if worst else (Kind.RIGHT_TO_WRONG, Kind.WRONG, Kind.EXCLUDED)
    shown = (example for example in by_priority(worst or list(cells.values())) if example.kind in wanted)
    for example in islice(shown, _MOST_EXAMPLES):
        blocks.append("\n".join(screen.paragraph(line, indent="    ") for line in _lines(example, verdicts, exchanges)))
    return "\n\n".join(blocks)


def _lines(example: Example, verdicts: Sequence[Verdict], exchanges: Sequence[Exchange]) -> list[str]:
    verdict, variant = verdicts[example.position], exchanges[example.position].variant
    answer = _answer(verdict)
    if example.kind is Kind.RIGHT_TO_WRONG and example.original is not None:
        answer = f"{_answer(verdicts[example.original])} became {answer}"
    edits = [
        f'"{clipped(variant.case.input[edit.start : edit.end], _LONGEST_QUOTE)}" -> '
        f'"{clipped(edit.replacement, _LONGEST_QUOTE)}"'
        for edit in edits_of(variant)
    ]
    if variant.target:
        answer += f" (target: {clipped(variant.target, _LONGEST_QUOTE)})"
    lines = [f"{verdict.model}, {verdict.task} {verdict.index}, {verdict.perturbation}: {answer}"]
    if edits:
        lines.append(f"  edits: {listed(edits, 6)}")
    return [*lines, f"  asked: {clipped(variant.input, _LONGEST_QUESTION)}"]


def _answer(verdict: Verdict) -> str:
    return clipped(verdict.parsed_answer or verdict.failure or "no answer", _LONGEST_QUOTE)
