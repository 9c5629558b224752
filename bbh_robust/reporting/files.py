"""Writes every report of a run, or of a comparison, into a folder."""

from collections.abc import Sequence
from pathlib import Path

from bbh_robust.analysis import Comparison, Summary
from bbh_robust.provenance import Explanation
from bbh_robust.records import Exchange, Verdict
from bbh_robust.reporting.data_files import comparison_json, summary_csv, summary_json
from bbh_robust.reporting.junit import summary_junit
from bbh_robust.reporting.markdown import comparison_markdown, summary_markdown
from bbh_robust.reporting.page import render_comparison_html, render_html


def write_reports(
    folder: Path,
    summary: Summary,
    verdicts: Sequence[Verdict],
    exchanges: Sequence[Exchange],
    explanation: Explanation | None = None,
) -> None:
    """`verdicts` has every sample, and `exchanges` is parallel to it. Only the exchanges that are shown are read."""
    _write(folder / "report.json", summary_json(summary))
    _write(folder / "report.csv", summary_csv(summary))
    _write(folder / "report.md", summary_markdown(summary))
    _write(folder / "junit.xml", summary_junit(summary))
    _write(folder / "report.html", render_html(summary, verdicts, exchanges, explanation))


def write_comparison(folder: Path, comparison: Comparison) -> None:
    _write(folder / "comparison.json", comparison_json(comparison))
    _write(folder / "comparison.md", comparison_markdown(comparison))
    _write(folder / "comparison.html", render_comparison_html(comparison))


def _write(path: Path, text: str) -> None:
    """Through a draft, so that a full disk leaves the last report whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
