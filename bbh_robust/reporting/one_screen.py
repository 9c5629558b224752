"""What the commands print without --verbose: the verdict, the standings, the worst test types, and what to do next.

Every part has a shortest form, which is always printed, so that no notice or warning is ever left out. The lines that
remain are given to the extras, in the order of their worth.
"""

import shlex
from collections.abc import Callable
from dataclasses import replace
from enum import Flag, auto
from functools import cache
from pathlib import Path

from bbh_robust.reporting import arms, model_tables, run_tables, standings, worst_case
from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.gate import GateResult, gate_lines, short_verdict
from bbh_robust.reporting.next_step import Step
from bbh_robust.reporting.notices import gist
from bbh_robust.reporting.screen import BOLD, GREEN, RED, YELLOW, Screen, spaced, stacked
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import Table
from bbh_robust.reporting.wording import Detail

_LINES, _ARMS_IN_THOSE_LINES = 30, 3  # Each further arm in the standings adds a line.
_MOST_STANDINGS = 10
_MOST_LINES_GIVEN_TO_TASKS = 6
_LONGEST_NAME = 28
_MOST_GATE_LINES = 3


class _Extra(Flag):
    """What is added if there is room. They are tried in this order, so the most useful come first."""

    GATE_CAUSE = auto()
    WHOLE_FINDING = auto()
    FOUR_TEST_TYPES = auto()
    ARM_FINDINGS = auto()
    SPACE_AROUND_TABLES = auto()
    KEYS = auto()
    WHOLE_VERDICT = auto()
    WHOLE_WARNINGS = auto()
    NEXT_COMMAND = auto()
    SPENDING = auto()
    WHOLE_NOTICES = auto()
    SPACE_IN_THE_OPENING = auto()
    WHOLE_NAMES = auto()
    EIGHT_TEST_TYPES = auto()
    GATE_CAUSES = auto()
    REFERENCE_TABLE = auto()
    SPECIAL_TESTS = auto()
    METRICS = auto()
    DETAILS = auto()
    ALL_TEST_TYPES = auto()
    WHOLE_ARM_FINDINGS = auto()
    SEARCH_EXAMPLES = auto()


def one_screen(report: Summary | Comparison, screen: Screen, step: Step, page: Path | None) -> str:
    """One arm's table of tasks is never cut. If it is long, it takes the whole past the limit."""
    layout = _Layout(report, screen, step, page)
    limit = _LINES + max(0, min(len(report.standings), _MOST_STANDINGS) - _ARMS_IN_THOSE_LINES)
    tasks = ""
    if isinstance(report, Summary) and len(report.models) == 1:
        tasks = spaced(*map(screen.table, model_tables.task_view(report)))
        limit -= min(screen.height(tasks) + 1, _MOST_LINES_GIVEN_TO_TASKS)
    extras = ~_Extra(0)
    if screen.height(layout.text(extras)) > limit:
        extras = _Extra(0)
        for extra in _Extra:
            if screen.height(layout.text(extras | extra)) <= limit:
                extras |= extra
    return layout.text(extras, tasks)


class _Layout:
    def __init__(self, report: Summary | Comparison, screen: Screen, step: Step, page: Path | None) -> None:
        self._report, self._screen, self._step, self._page = report, screen, step, page
        self._run = report if isinstance(report, Summary) else None
        self._draw: Callable[[Table], str] = cache(replace(screen, longest_name=_LONGEST_NAME).table)

    def text(self, extras: _Extra, tasks: str = "") -> str:
        screen = self._screen if _Extra.WHOLE_NAMES in extras else replace(self._screen, longest_name=_LONGEST_NAME)
        run = self._run
        tables = [table if _Extra.KEYS in extras else replace(table, note="") for table in self._tables(extras)]
        opening = [
            _gate(screen, run.gate, extras) if run and run.gate else "",
            stacked(self._finding(screen, extras), self._notices(screen, extras)),
            screen.items(self._arm_findings(extras)),
        ]
        blocks = [
            spaced(*opening) if _Extra.SPACE_IN_THE_OPENING in extras else stacked(*opening),
            *(self._draw(replace(table, title="")) for table in tables),
            tasks,
            *map(self._draw, self._further_tables(extras)),
            screen.items(worst_case.examples(run)) if run and _Extra.SEARCH_EXAMPLES in extras else "",
            stacked(self._warnings(screen, extras), self._ending(screen, extras)),
        ]
        return spaced(*blocks) if _Extra.SPACE_AROUND_TABLES in extras else stacked(*blocks)

    def _finding(self, screen: Screen, extras: _Extra) -> str:
        claim, *rest = self._run.finding if self._run else self._report.headline
        wanted = (
            each for each in rest if (_Extra.DETAILS if isinstance(each, Detail) else _Extra.WHOLE_FINDING) in extras
        )
        return screen.paragraph(" ".join([claim, *wanted]), BOLD)

    def _notices(self, screen: Screen, extras: _Extra) -> str:
        notices = [*self._report.notices, *(self._run.gate.notes if self._run and self._run.gate else ())]
        if _Extra.WHOLE_NOTICES not in extras and notices:
            notices = [" ".join(dict.fromkeys(map(gist, notices)))]
        return screen.items((f"Note: {notice}" for notice in notices), YELLOW)

    def _arm_findings(self, extras: _Extra) -> list[str]:
        found = [] if _Extra.REFERENCE_TABLE in extras else arms.against_reference(self._report.contrasts)
        if _Extra.ARM_FINDINGS in extras:
            found += arms.arm_findings(self._report, brief=_Extra.WHOLE_ARM_FINDINGS not in extras)
        return found

    def _tables(self, extras: _Extra) -> list[Table]:
        """The tables that speak for themselves, and so need no title."""
        report = self._report
        sizes = {_Extra.FOUR_TEST_TYPES: 4, _Extra.EIGHT_TEST_TYPES: 8, _Extra.ALL_TEST_TYPES: len(report.results)}
        most = max((size for extra, size in sizes.items() if extra in extras), default=1)
        if isinstance(report, Comparison) and report.gaps:
            return run_tables.clearest_gaps(report.gaps, 2 * most + 2)
        if isinstance(report, Summary) and len(report.models) == 1:
            return model_tables.worst_of_overview(report, most) if report.cases else []
        return standings.table(report, _MOST_STANDINGS) + standings.worst_test_types(report, most)

    def _further_tables(self, extras: _Extra) -> list[Table]:
        tables = arms.reference_tables(self._report.contrasts) if _Extra.REFERENCE_TABLE in extras else []
        if self._run and _Extra.SPECIAL_TESTS in extras:
            tables += run_tables.suggestions(self._run) + worst_case.beside_random(self._run)
        if self._run and _Extra.METRICS in extras:
            tables += [table for model in self._run.models for table in model_tables.metrics(self._run, model)]
        return tables

    def _warnings(self, screen: Screen, extras: _Extra) -> str:
        caveats = self._report.caveats
        warnings = [each.problem if each.remedy == self._step.sentence else each.message for each in caveats]
        if _Extra.WHOLE_WARNINGS not in extras and caveats:
            warnings = [" ".join(each.gist for each in caveats)]
        return screen.items((f"Warning: {warning}" for warning in warnings), YELLOW)

    def _ending(self, screen: Screen, extras: _Extra) -> str:
        step = self._step
        if step.command and _Extra.NEXT_COMMAND not in extras:
            step = Step(f"{step.sentence} {step.command} RUN")
        spending = run_tables.spending(self._run) if self._run and _Extra.SPENDING in extras else ""
        hint = "Add --verbose for every table and note." if _Extra.KEYS in extras else ""
        if hint and not step.command:
            step, hint = Step(f"{step.sentence} {hint}"), ""
        return stacked(screen.items([spending, hint]), ending(screen, step, self._page))


def ending(screen: Screen, step: Step, page: Path | None) -> str:
    folder = shlex.quote(str(page.parent)) if page else "RUN"
    return stacked(
        screen.items([f"Next: {step.sentence}"]),
        screen.unbroken(f"  {step.command} {folder}") if step.command else "",
        screen.unbroken(f"Report: {page}") if page else "",
    )


def _gate(screen: Screen, gate: GateResult, extras: _Extra) -> str:
    verdict = gate.verdict if _Extra.WHOLE_VERDICT in extras else short_verdict(gate)
    lines = gate_lines(replace(gate, notes=()), _MOST_GATE_LINES)  # Its notes are among the notices.
    if _Extra.GATE_CAUSES not in extras:
        lines = lines[:1] if _Extra.GATE_CAUSE in extras else []
    opening = screen.paragraph(f"{verdict} {gate.limits}", GREEN if gate.passed else RED)
    return stacked(opening, screen.items(f"- {line}" for line in lines))
