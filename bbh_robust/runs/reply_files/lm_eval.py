"""The samples that lm-evaluation-harness writes under --log_samples."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import Reply
from bbh_robust.core.textfiles import json_records
from bbh_robust.runs.reply_files.row import Records, Row, UngradableError, task_of_file, text_at, whole_number
from bbh_robust.settings.spec import UNKNOWN_PROMPT

_STYLES = {"cot_fewshot": "cot", "cot_zeroshot": "zero-shot-cot", "fewshot": "direct", "zeroshot": "zero-shot"}


def is_results(record: Mapping[str, Any]) -> bool:
    return "results" in record and not record.keys().isdisjoint({"configs", "config", "model_name"})


def is_lm_eval(record: Mapping[str, Any]) -> bool:
    return {"doc_id", "resps"} <= record.keys()


def read_lm_eval(path: Path, records: Records) -> Iterator[Row]:
    """A file is named samples_TASK_TIME.jsonl, and has a line for each case and filter."""
    task = task_of_file(path, "samples_bbh_cot_fewshot_navigate_TIME.jsonl")
    style = next((ours for theirs, ours in _STYLES.items() if f"bbh_{theirs}_" in path.name), UNKNOWN_PROMPT)
    time = path.stem.rpartition("_")[2]
    model = _model(path.absolute().parent, time)
    first_filters: dict[int, Any] = {}
    for place, record in records:
        if not isinstance(record, dict) or not is_lm_eval(record):
            raise UsageError(f"{place}: no 'doc_id' and 'resps'. Use the file as lm-eval wrote it.")
        position = whole_number(record["doc_id"], "doc_id", place)
        if first_filters.setdefault(position, record.get("filter")) != record.get("filter"):
            continue  # The same reply, under another of lm-eval's rules for reading it.
        question, target = text_at(record, "doc", "input"), text_at(record, "doc", "target")
        if question is None and "bbh" not in path.name:
            raise UngradableError(f"{place}: its 'doc' has no 'input', so this is not a log of BBH.")
        for sample, text in enumerate(_texts(record["resps"], place)):
            yield Row(place, model, task, position, Reply(text), sample, style, question, target=target, run=time)


def _model(folder: Path, time: str) -> str:
    """The run's file of results names the model. So does the folder, unless --output_path named a JSON file."""
    for results in sorted(path for path in folder.glob("*.json") if path.stem.endswith(f"_{time}")):
        with suppress(UsageError):
            for _, record in json_records(results):
                if name := text_at(record, "model_name"):
                    return name
    return folder.name.replace("__", "/") or "lm-eval"


def _texts(responses: Any, place: str) -> list[str]:
    """A generative task makes one request, and has a text for each time that it was repeated."""
    match responses:
        case [[*texts]] if texts and all(isinstance(text, str) for text in texts):
            return list(texts)
        case [str(text)]:
            return [text]
    raise UngradableError(
        f"{place}: 'resps' holds no generated text. Log-likelihood tasks such as leaderboard_bbh cannot be graded: "
        "run bbh_cot_fewshot, bbh_fewshot, bbh_cot_zeroshot or bbh_zeroshot."
    )
