"""The output of OpenAI's Batch API, which tells its questions only by the `custom_id` of each request."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bbh_robust.core.errors import UsageError
from bbh_robust.runs.reply_files.own import read_own
from bbh_robust.runs.reply_files.row import Row, message_text, task_in, text_at, value_at

_TASK_AND_INDEX = re.compile(r"(?:.*[:/|])?([^:/|]+)[-_:/|#](\d+)")


def is_batch(record: Mapping[str, Any]) -> bool:
    return "custom_id" in record and "reply" not in record


def read_batch(records: Sequence[tuple[str, Any]]) -> Iterator[Row]:
    """The replies among the lines of all such files. Lines of a suite that have a `custom_id` say what was asked."""
    asked = {text_at(record, "custom_id"): record for _, record in records if text_at(record, "task")}
    outputs = [(place, record) for place, record in records if _is_output(record, place)]
    models = (text_at(record, "response", "body", "model") for _, record in outputs)
    usual_model = next(filter(None, models), "openai-batch")  # A request that failed names none.
    replied = {text_at(record, "custom_id") for _, record in outputs if _reply(record)["reply"] is not None}
    for place, record in outputs:
        name, reply = text_at(record, "custom_id") or "", _reply(record)
        if reply["reply"] is None and name in replied:  # It failed, and a later batch made up for that.
            continue
        model = text_at(record, "response", "body", "model") or usual_model
        line = (asked.get(name) or _named_case(name, place)) | reply | {"model": model}
        yield from read_own(Path(), [(place, line)])


def _is_output(record: Any, place: str) -> bool:
    if not text_at(record, "custom_id"):
        raise UsageError(f"{place}: no 'custom_id'. Every line of a batch needs one.")
    return "response" in record or "error" in record


def _named_case(custom_id: str, place: str) -> dict[str, str]:
    named = _TASK_AND_INDEX.fullmatch(custom_id[-200:])
    if named and named[1] != "request":  # As in OpenAI's own examples.
        return {"task": named[1] if "bbeh_" in named[1] else task_in(named[1]) or named[1], "index": named[2]}
    raise UsageError(
        f"{place}: the custom_id {custom_id!r:.60} names no case. Write it as TASK-INDEX, such as navigate-0, or also "
        "give `score` the suite, with each line's custom_id added."
    )


def _reply(record: Any) -> dict[str, Any]:
    body = value_at(record, "response", "body")
    if choice := value_at(body, "choices", 0):
        message = value_at(choice, "message")
        text = message_text(value_at(message, "content")) or text_at(message, "refusal") or text_at(choice, "text")
        return {"reply": text or "", "truncated": text_at(choice, "finish_reason") == "length"}
    if isinstance(items := value_at(body, "output"), list):  # From /v1/responses.
        texts = (message_text(value_at(item, "content")) for item in items if text_at(item, "type") == "message")
        return {"reply": "".join(texts), "truncated": text_at(body, "status") == "incomplete"}
    return {"reply": None, "error": text_at(record, "error", "message") or text_at(body, "error", "message")}
