"""Writes every report of a run, or of a comparison, into a folder."""

from collections.abc import Sequence
from pathlib import Path

from bbh_robust.core.files import write_text
from bbh_robust.core.provenance import Explanation
from bbh_robust.core.records import Exchange, Verdict
from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.data_files import comparison_json, summary_csv, summary_json
from bbh_robust.reporting.junit import summary_junit
from bbh_robust.reporting.markdown import comparison_markdown, summary_markdown
from bbh_robust.reporting.page import render_comparison_html, render_html
from bbh_robust.reporting.summary import Summary


def write_reports(
    folder: Path,
    summary: Summary,
    verdicts: Sequence[Verdict],
    exchanges: Sequence[Exchange],
    explanation: Explanation | None = None,
) -> None:
    """`verdicts` has every sample, and `exchanges` is parallel to it. Only the exchanges that are shown are read."""
    write_text(folder / "report.json", summary_json(summary))
    write_text(folder / "report.csv", summary_csv(summary))
    write_text(folder / "report.md", summary_markdown(summary))
    write_text(folder / "junit.xml", summary_junit(summary))
    write_text(folder / "report.html", render_html(summary, verdicts, exchanges, explanation))


def write_comparison(folder: Path, comparison: Comparison) -> None:
    write_text(folder / "comparison.json", comparison_json(comparison))
    write_text(folder / "comparison.md", comparison_markdown(comparison))
    write_text(folder / "comparison.html", render_comparison_html(comparison))
