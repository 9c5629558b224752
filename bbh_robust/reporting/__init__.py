"""Figures -> words, terminal, HTML, JSON, CSV, Markdown and JUnit. It presents figures, and computes none."""

from bbh_robust.reporting.assertion import failure_message
from bbh_robust.reporting.comparison import Comparison, compare
from bbh_robust.reporting.data_files import flat_result
from bbh_robust.reporting.differences import require_comparable
from bbh_robust.reporting.files import write_comparison, write_reports
from bbh_robust.reporting.page import render_comparison_html, render_html
from bbh_robust.reporting.summary import Summary, summarize
from bbh_robust.reporting.terminal import render_comparison, render_explanation, render_terminal
from bbh_robust.reporting.text import printable

__all__ = [
    "Comparison",
    "Summary",
    "compare",
    "failure_message",
    "flat_result",
    "printable",
    "render_comparison",
    "render_comparison_html",
    "render_explanation",
    "render_html",
    "render_terminal",
    "require_comparable",
    "summarize",
    "write_comparison",
    "write_reports",
]
