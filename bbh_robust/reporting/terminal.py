"""Reports for the terminal: the finding first, then the tables."""

from collections.abc import Iterable, Sequence

from bbh_robust.core.provenance import Explanation
from bbh_robust.reporting import explanations, model_tables, outline, reading, run_tables, worst_case
from bbh_robust.reporting.arms import arm_findings
from bbh_robust.reporting.cautions import Caution
from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.gate import GateResult, gate_lines
from bbh_robust.reporting.layout import BOLD, FAINT, GREEN, RED, YELLOW, Screen
from bbh_robust.reporting.signature import signature_line
from bbh_robust.reporting.summary import Summary

_MOST_GATE_FAILURES = 12
_MOST_FINDINGS = 20
_MOST_WARNINGS_OF_FEW_CASES = 3
_INDENT = "  "


def render_terminal(summary: Summary, *, color: bool, width: int = 80, brief: bool = False) -> str:
    """A brief report is what the commands print without --verbose. With one arm and a few tasks it fits one screen."""
    screen = Screen(color, width)
    metrics = [table for model in summary.models for table in model_tables.metrics(summary, model)]
    tables = outline.main_tables(summary) + metrics if summary.cases else []
    if brief and len(summary.models) == 1:
        tables = [table.brief or table for table in tables]
    footer = outline.left_out(summary)
    if not brief:
        footer += [run_tables.scope(summary), signature_line(summary.info.signature)]
    return _joined(
        _gate(screen, summary.gate) if summary.gate else "",
        _opening(screen, summary.finding, summary.notices),
        *map(screen.paragraph, arm_findings(summary)),
        *map(screen.table, tables + worst_case.beside_random(summary)),
        _list(screen, worst_case.examples(summary)),
        _list(
            screen, run_tables.in_lines(summary, brief=brief) + ([] if brief else reading.in_lines(summary.readings))
        ),
        _warnings(screen, summary.warnings, brief=brief),
        _list(screen, footer, FAINT),
    )


def render_comparison(comparison: Comparison, *, color: bool, width: int = 80, brief: bool = False) -> str:
    screen = Screen(color, width)
    return _joined(
        _opening(screen, comparison.headline, comparison.notices),
        *map(screen.paragraph, arm_findings(comparison)),
        *map(screen.table, outline.comparison_tables(comparison)),
        _warnings(screen, comparison.warnings, brief=brief),
        _list(screen, (f"{label}: {signature_line(each)}" for label, each in comparison.signatures.items()), FAINT),
    )


def render_explanation(explanation: Explanation, *, color: bool, width: int = 80) -> str:
    screen = Screen(color, width)
    findings = explanations.explained(explanation)
    lines = [
        screen.paragraph(text, style, _INDENT)
        for finding in findings[:_MOST_FINDINGS]
        for text, style in (
            (explanations.finding_sentence(finding), ""),
            (_INDENT + explanations.finding_source(finding), FAINT),
        )
    ]
    if len(findings) > _MOST_FINDINGS:
        lines.append(screen.paragraph(f"{len(findings) - _MOST_FINDINGS:,} more are in explain.jsonl."))
    return _joined(
        screen.paragraph(explanations.explanation_sentence(explanation), BOLD),
        "\n".join(lines),
        *map(screen.table, explanations.blame_tables(explanation)),
    )


def _opening(screen: Screen, headline: Sequence[str], notices: Sequence[str]) -> str:
    notes = _list(screen, (f"Note: {notice}" for notice in notices), YELLOW)
    return f"{screen.paragraph(' '.join(headline), BOLD)}\n{notes}".rstrip()


def _warnings(screen: Screen, warnings: Sequence[Caution], *, brief: bool = False) -> str:
    """All arms have the same cases, so a brief report of many arms says only once that those are too few."""
    lines = [f"Warning: {warning.message}" for warning in warnings]
    alike = [line for line, warning in zip(lines, warnings, strict=True) if warning.kind == "few_cases"]
    if brief and len(alike) > _MOST_WARNINGS_OF_FEW_CASES:
        lines = [line for line in lines if line not in alike]
        lines.append(f"{alike[0]} --verbose gives the figures of {len(alike) - 1} more arms.")
    return _list(screen, lines, YELLOW)


def _gate(screen: Screen, gate: GateResult) -> str:
    verdict = screen.paragraph(f"{gate.verdict} {gate.limits}", GREEN if gate.passed else RED)
    reasons = _list(screen, (f"- {line}" for line in gate_lines(gate, _MOST_GATE_FAILURES)))
    return f"{verdict}\n{reasons}".rstrip()


def _list(screen: Screen, items: Iterable[str], style: str = "") -> str:
    return "\n".join(screen.paragraph(item, style, _INDENT) for item in items)


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))
