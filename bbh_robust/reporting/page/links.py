"""Addresses within the page, such as "#cases?task=navigate&case=34". address.js reads and writes the same.

An address names a section, and then what it shows. It uses names rather than positions, so that a link still
holds after the run is repeated with more tasks or models.
"""

from urllib.parse import quote

from bbh_robust.core.provenance import Finding
from bbh_robust.core.records import TestType, Verdict


def link(section: str, **choices: str | int | None) -> str:
    """The choices are `model`, `test`, `task`, `outcome`, `search`, `case` and `variant`. None stands for all."""
    query = "&".join(f"{name}={_quoted(str(value))}" for name, value in choices.items() if value is not None)
    return f"#{section}?{query}" if query else f"#{section}"


def case_link(case: Finding | Verdict) -> str:
    """The address of one variant, beside its original. Put "report.html" before it to link from elsewhere."""
    test_type = TestType(case.perturbation, case.rate).label(sweep=True)
    return link("cases", model=case.model, test=test_type, task=case.task, case=case.index, variant=case.number)


def _quoted(text: str) -> str:
    return quote(text, safe="@:/", errors="backslashreplace")
