"""The Codex outputs in the BBH repository: a file for each task and prompt style, with the cases in order."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import Reply
from bbh_robust.runs.reply_files.row import Records, Row, task_of_file


def is_codex(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("outputs"), list)


def read_codex(path: Path, records: Records) -> Iterator[Row]:
    task = task_of_file(path, "navigate_few_shot_template_0-255000.json")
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
