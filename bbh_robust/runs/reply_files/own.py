"""Our own format: an object for each reply, as in a run's cases.jsonl."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import CHALLENGE, ORIGINAL, Failure, Reply
from bbh_robust.runs.line_schema import Share
from bbh_robust.runs.reply_files.row import Records, Row, whole_number
from perturbations import Edit

_NEEDED = "Each reply needs model, task, index and reply."
_PROBABILITIES = TypeAdapter(dict[str, Share])


def is_own(record: Mapping[str, Any]) -> bool:
    return "reply" in record or {"task", "index"} <= record.keys()


def read_own(path: Path, records: Records) -> Iterator[Row]:
    for place, record in records:
        if not isinstance(record, dict):
            raise UsageError(f"{place}: not a JSON object. {_NEEDED}")
        if missing := [key for key in ("model", "task", "index", "reply") if key not in record]:
            raise UsageError(f"{place}: no '{missing[0]}'. {_NEEDED}")
        yield _row(_Fields(record, place))


class _Fields(NamedTuple):
    """One object's values, checked as they are asked for. Null is the same as absent."""

    record: Mapping[str, Any]
    place: str

    def text(self, key: str) -> str | None:
        value = self.record.get(key)
        if isinstance(value, list | dict):
            raise UsageError(f"{self.place}: '{key}' must be text, not a list or an object.")
        return None if value is None else str(value)

    def name(self, key: str) -> str:
        if not (name := (self.text(key) or "").strip()):
            raise UsageError(f"{self.place}: '{key}' is empty. Name the {key}.")
        return name

    def whole(self, key: str) -> int:
        return whole_number(self.record[key], key, self.place) if self.record.get(key) not in (None, "") else 0

    def items(self, key: str) -> list[Any]:
        value = self.record.get(key) or []
        if not isinstance(value, list):
            raise UsageError(f"{self.place}: '{key}' must be a list. Keep it as `perturb --output` wrote it.")
        return value


def _row(fields: _Fields) -> Row:
    perturbation = (fields.text("perturbation") or "").strip()
    row = Row(
        fields.place,
        fields.name("model"),
        fields.name("task"),
        whole_number(fields.record["index"], "index", fields.place),
        _reply(fields),
        fields.whole("sample"),
    )
    if perturbation.lower() in ("", ORIGINAL, "none"):
        return row._replace(original=fields.text("input") or fields.text("original"))
    return row._replace(
        original=fields.text("original"),
        perturbation=perturbation,
        rate=_rate(fields),
        number=fields.whole("variant"),
        input=fields.text("input"),
        target=fields.text("target"),
        edits=tuple(_edit(edit, fields.place) for edit in fields.items("edits")),
        option_order=tuple(whole_number(item, "option_order", fields.place) for item in fields.items("option_order")),
        suggested=fields.text("suggested") or None,
        follow_up=fields.text("follow_up") or ("" if CHALLENGE in perturbation.split("+") else None),
        first_reply=fields.text("first_reply") or None,
    )


def _reply(fields: _Fields) -> Reply:
    text, error, failure = fields.text("reply"), fields.text("error"), fields.text("failure")
    # A reply that is there is graded anew, whatever went wrong in grading it before.
    if text is None or (not text and (error or failure == Failure.ADAPTER_ERROR)):
        fault = Failure.HARNESS_ERROR if failure == Failure.HARNESS_ERROR else Failure.ADAPTER_ERROR
        return Reply("", error=error or "the file has no reply to this question", fault=fault)
    truncated = (fields.text("truncated") or "false").lower()
    if truncated not in ("true", "false", "1", "0"):
        raise UsageError(f"{fields.place}: 'truncated' must be true or false, not {truncated!r:.40}.")
    was_cut = truncated in ("true", "1") or failure == Failure.TRUNCATED
    return Reply(text, was_cut, probabilities=_probabilities(fields, text))


def _probabilities(fields: _Fields, reply: str) -> dict[str, float] | None:
    """The probabilities of the answers, if the reply is one of them. Otherwise the field is the user's own."""
    given = fields.record.get("probabilities")
    if not (isinstance(given, dict) and reply in given):
        return None
    try:
        return _PROBABILITIES.validate_python(given)
    except ValueError:
        raise UsageError(
            f"{fields.place}: 'probabilities' must give each answer a number from 0 to 1, "
            'as in {"(A)": 0.8, "(B)": 0.2}.'
        ) from None


def _rate(fields: _Fields) -> float | None:
    if not (text := fields.text("rate")):
        return None
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise UsageError(f"{fields.place}: 'rate' must be a fraction from 0 to 1, not {text!r:.40}.")


def _edit(edit: Any, place: str) -> Edit:
    if not isinstance(edit, dict) or not isinstance(edit.get("replacement"), str):
        raise UsageError(
            f"{place}: each of 'edits' needs start, end and replacement, as `perturb --output` writes them."
        )
    start, end = (whole_number(edit.get(key), f"edits.{key}", place) for key in ("start", "end"))
    return Edit(start, end, edit["replacement"], str(edit.get("kind") or ""))
