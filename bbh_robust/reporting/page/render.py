"""Fills the templates. Styles and scripts are inlined, and the page's policy allows those and nothing else."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from bbh_robust.core.provenance import Explanation
from bbh_robust.core.records import Exchange, Verdict
from bbh_robust.reporting import arms, explanations, model_tables, reading, run_tables, standings, wording, worst_case
from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.gate import gate_lines
from bbh_robust.reporting.page import charts, heat_map, links, overview, topics
from bbh_robust.reporting.page.cases import case_data
from bbh_robust.reporting.page.terms import Terms
from bbh_robust.reporting.signature import signature_fields
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import Marked
from bbh_robust.reporting.takeaway import takeaway
from bbh_robust.reporting.wording import printable

if TYPE_CHECKING:
    from jinja2 import Environment

_STYLES = ("page.css", "overview.css", "figures.css", "heat_map.css", "cases.css", "print.css")
_SCRIPTS = ("address.js", "controls.js", "heat_map.js", "case_data.js", "case_view.js", "cases.js", "start.js")


def render_html(
    summary: Summary,
    verdicts: Sequence[Verdict],
    exchanges: Sequence[Exchange],
    explanation: Explanation | None = None,
) -> str:
    """A whole document. Within another page, such as a notebook, it belongs in an iframe."""
    return "".join(html_in_pieces(summary, verdicts, exchanges, explanation))


def html_in_pieces(
    summary: Summary, verdicts: Sequence[Verdict], exchanges: Sequence[Exchange], explanation: Explanation | None
) -> Iterator[str]:
    """The same document for a file, which takes far less memory than the whole."""
    cases, terms = case_data(summary, verdicts, exchanges, explanation), Terms.of(summary)
    return _render("report.html.j2", summary=summary, terms=terms, cases=cases, explanation=explanation)


def render_comparison_html(comparison: Comparison) -> str:
    return "".join(_render("comparison.html.j2", comparison=comparison, terms=Terms.of(comparison)))


def _render(template: str, **content: object) -> Iterator[str]:
    style, script = _asset(*_STYLES), _asset(*_SCRIPTS)
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'; form-action 'none'"
    )
    return _environment().get_template(template).generate(content, style=style, script=script, policy=Markup(policy))


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Only here, to keep start-up short.

    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        optimized=False,  # Each template is compiled for one use, so folding its constants costs more than it saves.
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
    )
    environment.filters["breakable"] = _breakable
    environment.tests["marked"] = lambda cell: isinstance(cell, Marked)
    environment.globals.update(
        arms=arms,
        charts=charts,
        explanations=explanations,
        worst_case=worst_case,
        gate_lines=gate_lines,
        heat_map=heat_map,
        links=links,
        model_tables=model_tables,
        overview=overview,
        reading=reading,
        run_tables=run_tables,
        signature_fields=signature_fields,
        standings=standings,
        takeaway=takeaway,
        topics=topics,
        wording=wording,
    )
    return environment


@lru_cache(maxsize=1024)
def _breakable(name: str) -> Markup:
    """Lets a long name wrap where its words meet."""
    return Markup("<wbr>").join(map(escape, re.split(r"(?<=[_/+])|(?=@)", printable(name))))


def _asset(*names: str) -> Markup:
    return Markup("\n".join(files(__package__).joinpath("assets", name).read_text("utf-8") for name in names))


def _hash(content: str) -> str:
    return f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"
