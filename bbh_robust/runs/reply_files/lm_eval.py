"""What lm-evaluation-harness writes under --log_samples: MODEL/samples_TASK_TIME.jsonl, a line per case and filter."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import Reply
from bbh_robust.runs.reply_files.row import UNKNOWN_PROMPT, Records, Row, task_in_file_name, whole_number

_STYLES = {"cot_fewshot": "cot", "cot_zeroshot": "zero-shot-cot", "fewshot": "direct", "zeroshot": "zero-shot"}


def recognises(record: Mapping[str, Any]) -> bool:
    return {"doc_id", "resps"} <= record.keys()


def read(path: Path, records: Records) -> Iterator[Row]:
    task = task_in_file_name(path.name, str(path), "samples_bbh_cot_fewshot_navigate_TIME.jsonl")
    style = next((ours for theirs, ours in _STYLES.items() if f"bbh_{theirs}_" in path.name), UNKNOWN_PROMPT)
    model = path.absolute().parent.name.replace("__", "/") or "lm-eval"
    first_filters: dict[int, Any] = {}
    for place, record in records:
        if not isinstance(record, dict) or not recognises(record):
            raise UsageError(f"{place}: no 'doc_id' and 'resps'. Use the file as lm-eval wrote it.")
        position = whole_number(record["doc_id"], "doc_id", place)
        if first_filters.setdefault(position, record.get("filter")) != record.get("filter"):
            continue  # The same reply, under another of lm-eval's rules for reading it.
        question = record["doc"].get("input") if isinstance(record.get("doc"), dict) else None
        original = question if isinstance(question, str) else None
        for sample, text in enumerate(_texts(record["resps"], place)):
            yield Row(place, model, task, position, Reply(text), sample, style, original)


def _texts(responses: Any, place: str) -> list[str]:
    """A generative task makes one request, and has a text for each time that it was repeated."""
    match responses:
        case [[*texts]] if texts and all(isinstance(text, str) for text in texts):
            return list(texts)
        case [str(text)]:
            return [text]
    raise UsageError(
        f"{place}: 'resps' holds no generated text. Log-likelihood tasks such as leaderboard_bbh cannot be graded: "
        "run bbh_cot_fewshot, bbh_fewshot, bbh_cot_zeroshot or bbh_zeroshot."
    )
