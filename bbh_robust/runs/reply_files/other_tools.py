"""The formats of other tools: the BBH repository's Codex outputs, and lm-evaluation-harness's samples."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bbh_robust.benchmarks.bbh.tasks import BBH_TASKS
from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import Reply
from bbh_robust.runs.reply_files.row import UNKNOWN_PROMPT, Records, Row, whole_number

_STYLES = {"cot_fewshot": "cot", "cot_zeroshot": "zero-shot-cot", "fewshot": "direct", "zeroshot": "zero-shot"}


def is_codex(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("outputs"), list)


def read_codex(path: Path, records: Records) -> Iterator[Row]:
    """The BBH repository has a file for each task and prompt style, with the cases in order."""
    task = _task_in_name(path, "navigate_few_shot_template_0-255000.json")
    for place, record in records:
        if not isinstance(record, dict) or not is_codex(record):
            raise UsageError(f"{place}: no list of 'outputs'. Use the file as the BBH repository has it.")
        for position, output in enumerate(record["outputs"]):
            where = f"{path}, outputs[{position}]"
            fields = output if isinstance(output, dict) else {}
            if not all(isinstance(fields.get(key), str) for key in ("input", "prediction")):
                raise UsageError(f"{where}: needs 'input' and 'prediction' as text, as the BBH repository has them.")
            question = output["input"].rpartition("\n\nQ: ")[2]
            style = "cot" if question.rstrip().endswith("step by step.") else "direct"
            # The style is part of the name, so that both can be graded side by side.
            model = f"code-davinci-002-{style}"
            yield Row(where, model, task, position, Reply(output["prediction"]), prompt_style=style, original=question)


def is_lm_eval(record: Mapping[str, Any]) -> bool:
    return {"doc_id", "resps"} <= record.keys()


def read_lm_eval(path: Path, records: Records) -> Iterator[Row]:
    """--log_samples writes MODEL/samples_TASK_TIME.jsonl, with a line for each case and filter."""
    task = _task_in_name(path, "samples_bbh_cot_fewshot_navigate_TIME.jsonl")
    style = next((ours for theirs, ours in _STYLES.items() if f"bbh_{theirs}_" in path.name), UNKNOWN_PROMPT)
    model = path.absolute().parent.name.replace("__", "/") or "lm-eval"
    first_filters: dict[int, Any] = {}
    for place, record in records:
        if not isinstance(record, dict) or not is_lm_eval(record):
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


def _task_in_name(path: Path, example: str) -> str:
    for task in BBH_TASKS:
        if task in path.name:
            return task
    raise UsageError(f"{path}: the file's name holds no BBH task. Give it back its own, such as {example}.")
