"""Figures -> words, terminal, HTML, JSON, CSV, Markdown and JUnit. It presents figures, and computes none."""

from bbh_robust.reporting.assertion import failure_message
from bbh_robust.reporting.comparison import Comparison, compare
from bbh_robust.reporting.differences import require_comparable
from bbh_robust.reporting.files import flat_result, write_comparison, write_reports
from bbh_robust.reporting.page.render import render_comparison_html, render_html
from bbh_robust.reporting.summary import Summary, summarize
from bbh_robust.reporting.terminal import render_comparison, render_explanation, render_terminal
from bbh_robust.reporting.wording import printable
