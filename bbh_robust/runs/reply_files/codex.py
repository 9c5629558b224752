"""The BBH repository's Codex outputs: a file for each task and prompt style, with the cases in order."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import Reply
from bbh_robust.runs.reply_files.row import Records, Row, task_in_file_name


def recognises(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("outputs"), list)


def read(path: Path, records: Records) -> Iterator[Row]:
    task = task_in_file_name(path.name, str(path), "navigate_few_shot_template_0-255000.json")
    for place, record in records:
        if not isinstance(record, dict) or not recognises(record):
            raise UsageError(f"{place}: no list of 'outputs'. Use the file as the BBH repository has it.")
        for position, output in enumerate(record["outputs"]):
            where = f"{path}, outputs[{position}]"
            if not isinstance(output, dict) or not all(
                isinstance(output.get(key), str) for key in ("input", "prediction")
            ):
                raise UsageError(f"{where}: needs 'input' and 'prediction' as text, as the BBH repository has them.")
            question = output["input"].rpartition("\n\nQ: ")[2]
            style = "cot" if question.rstrip().endswith("step by step.") else "direct"
            # The style is part of the name, so that both can be graded side by side.
            model = f"code-davinci-002-{style}"
            yield Row(where, model, task, position, Reply(output["prediction"]), prompt_style=style, original=question)
