"""Addresses within the page, such as "#cases?task=navigate&case=34". address.js reads and writes the same.

An address names a section, and then what it shows. It uses names rather than positions, so that a link still
holds after the run is repeated with more tasks or models.
"""

from functools import lru_cache
from urllib.parse import quote

from bbh_robust.analysis import Result
from bbh_robust.core.provenance import Break, Finding
from bbh_robust.core.records import TestType, Verdict
from bbh_robust.reporting.wording import printable


def link(section: str, **choices: str | int | None) -> str:
    """The choices are `model`, `test`, `task`, `outcome`, `search`, `case` and `variant`. None stands for all."""
    query = "&".join(f"{name}={_quoted(str(value))}" for name, value in choices.items() if value is not None)
    return f"#{section}?{query}" if query else f"#{section}"


def case_link(case: Finding | Verdict) -> str:
    """The address of one variant, beside its original. Put "report.html" before it to link from elsewhere."""
    test_type = TestType(case.perturbation, case.rate).label(sweep=True)
    return link("cases", model=case.model, test=test_type, task=case.task, case=case.index, variant=case.number)


def break_link(found: Break) -> str:
    case, test_type = found.variant.case, TestType(found.variant.perturbation, found.variant.rate)
    return link("cases", model=found.model, test=test_type.label(sweep=True), task=case.task, case=case.index)


def cell_link(row: Result) -> str:
    """The address of the cases behind a row of figures."""
    return link("cases", model=row.model, test=row.test_type, task=row.task)


@lru_cache(maxsize=1024)  # A heat map repeats a few names thousands of times.
def _quoted(name: str) -> str:
    return quote(printable(name), safe="@:/")
