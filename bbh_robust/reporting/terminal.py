"""Reports for the terminal: the finding first, then the tables. one_screen.py makes the brief form."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bbh_robust.core.provenance import Explanation
from bbh_robust.reporting import explanations, model_tables, next_step, outline, reading, run_tables, worst_case
from bbh_robust.reporting.arms import arm_findings
from bbh_robust.reporting.caveats import Caveat
from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.gate import GateResult, gate_lines
from bbh_robust.reporting.one_screen import ending, one_screen
from bbh_robust.reporting.page import links
from bbh_robust.reporting.screen import BOLD, FAINT, GREEN, RED, YELLOW, Screen, spaced, stacked
from bbh_robust.reporting.signature import signature_line
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.takeaway import takeaway

_MOST_GATE_FAILURES = 12
_MOST_FINDINGS = 5


def render_terminal(
    summary: Summary,
    *,
    color: bool,
    width: int = 80,
    encoding: str = "utf-8",
    brief: bool = False,
    folder: Path | None = None,
) -> str:
    """A brief report is what the commands print without --verbose. With `folder`, it ends with the page's path."""
    screen = Screen(color, width, encoding, _names(summary))
    step, page = next_step.after_run(summary), folder / "report.html" if folder else None
    if brief:
        return one_screen(summary, screen, step, page)
    metrics = [table for model in summary.models for table in model_tables.metrics(summary, model)]
    tables = outline.main_tables(summary) + metrics if summary.cases else []
    footer = [*outline.left_out(summary), run_tables.scope(summary), signature_line(summary.info.signature)]
    return spaced(
        _gate(screen, summary.gate) if summary.gate else "",
        _opening(screen, summary.finding, summary.notices),
        *map(screen.paragraph, arm_findings(summary)),
        *map(screen.table, tables + worst_case.beside_random(summary)),
        screen.items(worst_case.examples(summary)),
        screen.items(run_tables.in_lines(summary) + reading.in_lines(summary.readings)),
        _warnings(screen, summary.caveats),
        screen.items(footer, FAINT),
        ending(screen, step, page),
    )


def render_comparison(
    comparison: Comparison,
    *,
    color: bool,
    width: int = 80,
    encoding: str = "utf-8",
    brief: bool = False,
    folder: Path | None = None,
) -> str:
    screen = Screen(color, width, encoding, _names(comparison))
    step, page = next_step.after_comparison(comparison, folder), folder / "comparison.html" if folder else None
    if brief:
        return one_screen(comparison, screen, step, page)
    return spaced(
        _opening(screen, comparison.headline, comparison.notices),
        *map(screen.paragraph, arm_findings(comparison)),
        *map(screen.table, outline.comparison_tables(comparison)),
        _warnings(screen, comparison.caveats),
        screen.items((f"{label}: {signature_line(each)}" for label, each in comparison.signatures.items()), FAINT),
        ending(screen, step, page),
    )


def render_explanation(
    explanation: Explanation, *, color: bool, width: int = 80, encoding: str = "utf-8", folder: Path | None = None
) -> str:
    """With `folder`, each case that is shown has its address on the page."""
    screen = Screen(color, width, encoding)
    claim, *rest = takeaway(explanation)
    opening = stacked(screen.paragraph(claim, BOLD), *map(screen.paragraph, rest))
    if not explanation.findings:
        return opening
    page = (folder / "report.html").resolve().as_uri() if folder else None
    findings = explanations.explained(explanation)
    examples = [
        stacked(
            screen.items([explanations.finding_sentence(finding)]),
            screen.items([f"  {explanations.finding_source(finding)}"], FAINT),
            screen.unbroken(f"  {page}{links.case_link(finding)}") if page else "",
        )
        for finding in findings[:_MOST_FINDINGS]
    ]
    more = len(findings) - len(examples)
    return spaced(
        opening,
        stacked(
            screen.paragraph(explanations.explanation_sentence(explanation)),
            screen.paragraph(explanations.DEFINITIONS, FAINT),
        ),
        *map(screen.table, explanations.blame_tables(explanation)),
        stacked(*examples),
        stacked(
            screen.paragraph(f"The page and explain.jsonl have {more:,} more." if more else ""),
            screen.unbroken(f"Report: {page}{links.link('explained')}") if page else "",
        ),
    )


def _names(report: Summary | Comparison) -> tuple[str, ...]:
    """The arms, and what else sentences and tables call by a model's name."""
    names = [place.model for place in report.standings] + [spread.model for spread in report.spreads]
    names += [gap.model for gap in report.gaps] if isinstance(report, Comparison) else []
    return tuple(dict.fromkeys(names))


def _opening(screen: Screen, headline: Sequence[str], notices: Sequence[str]) -> str:
    notes = screen.items((f"Note: {notice}" for notice in notices), YELLOW)
    return stacked(screen.paragraph(" ".join(headline), BOLD), notes)


def _warnings(screen: Screen, caveats: Iterable[Caveat]) -> str:
    return screen.items((f"Warning: {caveat.message}" for caveat in caveats), YELLOW)


def _gate(screen: Screen, gate: GateResult) -> str:
    verdict = screen.paragraph(f"{gate.verdict} {gate.limits}", GREEN if gate.passed else RED)
    return stacked(verdict, screen.items(f"- {line}" for line in gate_lines(gate, _MOST_GATE_FAILURES)))
