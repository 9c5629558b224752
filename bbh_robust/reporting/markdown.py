"""Reports for a pull request, in GitHub's Markdown."""

import re
from collections.abc import Iterable, Sequence

from bbh_robust.reporting import outline, run_tables, worst_case
from bbh_robust.reporting.arms import arm_findings
from bbh_robust.reporting.caveats import Caveat
from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.gate import GateResult, gate_lines
from bbh_robust.reporting.signature import signature_line
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import Marked, Table
from bbh_robust.reporting.wording import one_line

_MOST_GATE_FAILURES = 30
# An underscore within a word is no markup, and names read better without a backslash in them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def summary_markdown(summary: Summary) -> str:
    blocks = _opening(run_tables.scope(summary), summary.finding, summary.notices, summary.gate)
    blocks += [
        *map(_escaped, arm_findings(summary)),
        _warnings(summary.caveats),
        *map(_table, outline.main_tables(summary) + worst_case.beside_random(summary)),
        *map(_escaped, worst_case.examples(summary)),
    ]
    if details := outline.detail_tables(summary):
        blocks += ["<details><summary>Details</summary>", *map(_table, details), "</details>"]
    blocks += [*outline.left_out(summary), _small(signature_line(summary.info.signature))]
    return _document(blocks)


def comparison_markdown(comparison: Comparison) -> str:
    blocks = _opening("comparison", comparison.headline, comparison.notices)
    blocks += [
        *map(_escaped, arm_findings(comparison)),
        _warnings(comparison.caveats),
        *map(_table, outline.comparison_tables(comparison)),
    ]
    blocks += [_small(f"{label}: {signature_line(each)}") for label, each in comparison.signatures.items()]
    return _document(blocks)


def _opening(
    subject: str, headline: Sequence[str], notices: Sequence[str], gate: GateResult | None = None
) -> list[str]:
    blocks = [f"## bbh-robust, {_escaped(subject)}"]
    if gate:
        blocks += [_lead((gate.verdict, gate.limits)), _bullets(gate_lines(gate, _MOST_GATE_FAILURES))]
    return [*blocks, _lead(headline), *(f"> {_escaped(notice)}" for notice in notices)]


def _lead(sentences: Sequence[str]) -> str:
    """A paragraph whose first sentence is bold."""
    claim, *evidence = (_escaped(sentence.strip()) for sentence in sentences)
    return " ".join([f"**{claim}**", *evidence])


def _warnings(caveats: Sequence[Caveat]) -> str:
    return _bullets(f"Warning: {caveat.message}" for caveat in caveats)


def _table(table: Table) -> str:
    alignment = [":--" if place < table.labels else "--:" for place in range(len(table.header))]
    rows = [map(_cell, table.header), alignment, *(map(_cell, row) for row in table.rows)]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### {_escaped(table.title)}\n\n{lines}\n\n{_small(table.note)}".rstrip()


def _cell(text: str) -> str:
    escaped = _escaped(" " + text).strip()  # Within a table, a leading minus sign starts no list.
    return f"**{escaped}**" if isinstance(text, Marked) else escaped


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {_escaped(item)}" for item in items)


def _small(text: str) -> str:
    return f"<sub>{_escaped(text)}</sub>" if text else ""


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)


def _document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
