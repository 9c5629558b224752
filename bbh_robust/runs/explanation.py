"""explain.jsonl, and the totals beside it in explain.json."""

import json
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from bbh_robust.core.errors import UsageError
from bbh_robust.core.files import replacing
from bbh_robust.core.provenance import Explanation, Finding
from bbh_robust.runs.lines import edit_fields, encode, further_fields
from bbh_robust.runs.manifest import FORMAT_VERSION

_LINES, _WHOLE = "explain.jsonl", "explain.json"


def write_explanation(folder: Path, explanation: Explanation | None) -> None:
    if explanation is None:
        return
    with replacing(folder / _WHOLE) as file:
        findings = [asdict(finding) | {"narrowed": finding.narrowed} for finding in explanation.findings]
        file.write(encode({"format_version": FORMAT_VERSION, **asdict(explanation), "findings": findings}))
    write_findings(folder / _LINES, explanation)


def write_findings(path: Path, explanation: Explanation) -> None:
    """A line for each case that was explained. With `task`, `input` and `target`, it is a dataset too."""
    with replacing(path) as file:
        file.writelines(encode(_fields(found)) for found in explanation.findings if found.outcome == "explained")


def read_explanation(folder: Path) -> Explanation | None:
    if not (folder / _WHOLE).is_file():
        return None
    try:
        return TypeAdapter(Explanation).validate_python(json.loads((folder / _WHOLE).read_bytes()))
    except (OSError, ValueError, RecursionError):
        raise UsageError(f"{folder / _WHOLE} is damaged. Delete it, or run `explain` again.") from None


def _fields(finding: Finding) -> dict[str, object]:
    fields = asdict(finding)
    del fields["outcome"]
    fields["narrowed"] = finding.narrowed
    fields["variant"] = fields.pop("number")
    fields["edits"] = edit_fields(finding.original, fields.pop("blamed"))
    shown_too = fields.pop("accepted"), fields.pop("context"), fields.pop("earlier")
    return fields | further_fields(*shown_too)
