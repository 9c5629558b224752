"""The report for a CI system's test view. Only the gate can fail; errors mark what was not measured."""

from collections.abc import Sequence
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bbh_robust.analysis import Result
from bbh_robust.reporting.gate import GateCheck
from bbh_robust.reporting.signature import signature_fields, signature_line
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.wording import one_line, scores, tested_drop

_COUNTERS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


class _Test(NamedTuple):
    group: str
    name: str
    message: str
    outcome: Literal["failure", "error", "skipped"] | None = None


def summary_junit(summary: Summary) -> str:
    tests = [
        _Test("gate", f"{check.kind}: {check.subject}", check.detail, _outcome(check))
        for check in (summary.gate.checks if summary.gate else ())
    ]
    if summary.info.partial:
        tests.append(_Test("run", "complete", summary.info.partial, "error"))
    tests += (_result_test(row, summary.agreement) for row in summary.pooled())
    root = Element("testsuites", _counts(tests), name="bbh-robust")
    suite = SubElement(root, "testsuite", _counts(tests), name="bbh-robust", timestamp=summary.info.created)
    properties = SubElement(suite, "properties")
    signature = summary.info.signature
    facts = [("gate", f"{summary.gate.verdict} {summary.gate.limits}")] if summary.gate else []
    facts += [("signature", signature_line(signature)), *signature_fields(signature).items()]
    for name, value in facts + [("notice", notice) for notice in summary.notices]:
        SubElement(properties, "property", name=name, value=one_line(value))
    for test in tests:
        case = SubElement(suite, "testcase", classname=one_line(test.group), name=one_line(test.name))
        details = {"message": one_line(test.message)} if test.outcome else {}
        SubElement(case, test.outcome or "system-out", details).text = one_line(test.message)
    lines = [*summary.headline, *summary.notices, *(caveat.message for caveat in summary.caveats)]
    SubElement(suite, "system-out").text = "\n".join(map(one_line, lines))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _outcome(check: GateCheck) -> Literal["failure", "error"] | None:
    if check.undecided:
        return "error"
    return None if check.passed else "failure"


def _result_test(row: Result, agreement: bool) -> _Test:
    if row.inapplicable:
        return _Test(row.model, row.test_type, "applies to no case", "skipped")
    if not row.n:
        return _Test(row.model, row.test_type, "no case was scored", "error" if row.excluded else "skipped")
    message = scores(row, agreement)
    if row.pairs:
        message += f"; {tested_drop(row)}"
    return _Test(row.model, row.test_type, message)


def _counts(tests: Sequence[_Test]) -> dict[str, str]:
    counts = {name: str(sum(test.outcome == outcome for test in tests)) for outcome, name in _COUNTERS.items()}
    return {"tests": str(len(tests)), **counts}
