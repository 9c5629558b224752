"""Writes the reports of a run or a comparison into a folder. docs/file-formats.md describes their fields."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path

from bbh_robust.analysis import Result
from bbh_robust.analysis.arms import ArmFigures
from bbh_robust.analysis.scores import HUMAN_BEST, HUMAN_MEAN
from bbh_robust.analysis.standings import Place
from bbh_robust.core.files import replacing, write_text
from bbh_robust.core.provenance import Explanation
from bbh_robust.core.records import Exchange, Failure, Verdict
from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.decision import decision_fields
from bbh_robust.reporting.junit import summary_junit
from bbh_robust.reporting.markdown import comparison_markdown, summary_markdown
from bbh_robust.reporting.page.render import html_in_pieces, render_comparison_html
from bbh_robust.reporting.signature import signature_line
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.wording import one_line
from bbh_robust.settings.spec import Arm

FORMAT_VERSION = 1

_INTERVALS = ("pass_rate_ci", "drop_ci", "probability_drop_ci")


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
    with replacing(folder / "report.html") as page:
        page.writelines(piece.encode() for piece in html_in_pieces(summary, verdicts, exchanges, explanation))


def write_comparison(folder: Path, comparison: Comparison) -> None:
    # The caveats would only repeat `warnings`.
    content = {name: value for name, value in vars(comparison).items() if name != "caveats"}
    write_text(folder / "comparison.json", _json(content, comparison.arms))
    write_text(folder / "comparison.md", comparison_markdown(comparison))
    write_text(folder / "comparison.html", render_comparison_html(comparison))


def summary_json(summary: Summary) -> str:
    info = summary.info
    return _json(
        {
            "gate": summary.gate,
            "decision": decision_fields(summary.decision),
            "created": info.created,
            "signature": info.signature,
            "partial": info.partial,
            "headline": summary.headline,
            "notices": summary.notices,
            "warnings": summary.warnings,
            "failure_counts": summary.failure_counts,
            "readings": summary.readings,
            "human_raters": {"mean": HUMAN_MEAN, "best": HUMAN_BEST} if info.signature.dataset == "bbh" else None,
            "usage": info.usage,
            "standings": summary.standings,
            "robustness": summary.robustness,
            "ranking": summary.ranking,
            "metrics": summary.metrics,
            **{field.name: getattr(summary, field.name) for field in fields(ArmFigures)},
            "results": summary.results,
        },
        summary.arms,
    )


def summary_csv(summary: Summary) -> str:
    """Every line carries the signature and the notices, so that lines of several runs can be pasted together."""
    provenance = {
        "gate": summary.gate.verdict if summary.gate else "",
        "notices": " ".join(summary.notices),
        "signature": signature_line(summary.info.signature),
    }
    arms = {arm.label: {f"arm_{name}": part for name, part in arm.described().items()} for arm in summary.arms}
    lines = [flat_result(row) | arms.get(row.model, {}) | provenance for row in summary.results] or [dict(provenance)]
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(lines[0])
    writer.writerows(map(_csv_value, line.values()) for line in lines)
    return output.getvalue()


def flat_result(row: Result) -> dict[str, object]:
    """A row with one plain value a column: two for an interval, and one for each failure tag."""
    flat: dict[str, object] = {}
    for name, value in vars(row).items():
        if name in _INTERVALS:
            flat[f"{name}_low"], flat[f"{name}_high"] = value or (None, None)
        elif name == "failure_counts":
            flat |= {tag.value: value.get(tag, 0) for tag in Failure}
        elif name == "instruction_only_tasks":
            flat[name] = ", ".join(value)
        else:
            flat[name] = value
    return flat


def _csv_value(value: object) -> object:
    if not isinstance(value, str):
        return value
    looks_like_formula = value.lstrip().startswith(("=", "+", "-", "@"))  # A spreadsheet would run it.
    return f"'{one_line(value)}" if looks_like_formula else one_line(value)


def _json(content: Mapping[str, object], arms: Sequence[Arm]) -> str:
    described = {arm.label: arm.described() for arm in arms}

    def plain(value: object) -> object:
        if isinstance(value, Arm):
            return value.described() | {"template_text": value.template.text if value.template else None}
        if isinstance(value, Result | Place):
            return {"model": value.model, "arm": described.get(value.model)} | vars(value)
        if is_dataclass(value):
            return vars(value)
        return dict(value) if isinstance(value, Mapping) else str(value)

    return json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1, default=plain) + "\n"
