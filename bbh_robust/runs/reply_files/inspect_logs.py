"""The logs of Inspect: one JSON document, or a .eval archive with a member for each sample."""

import json
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import Failure, Reply
from bbh_robust.core.textfiles import MAX_FILE_BYTES
from bbh_robust.runs.reply_files.row import (
    Records,
    Row,
    UngradableError,
    message_text,
    task_in,
    text_at,
    value_at,
    whole_number,
)
from perturbations.options import option_target

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:  # Inspect compresses with Zstandard, which older versions of zipfile cannot read.
    from backports.zstd import ZstdError, zipfile

_HEADERS = ("header.json", "_journal/start.json")  # A run that never finished has only the second.
_KEPT = ("id", "epoch", "input", "choices", "target", "output", "metadata", "error")
_DAMAGE = (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, ZstdError)


def is_inspect(record: Mapping[str, Any]) -> bool:
    return text_at(record, "eval", "model") is not None


def unpacked(path: Path) -> dict[str, Any]:
    """A .eval archive, in the shape of the JSON log."""

    def member(archive: zipfile.ZipFile, name: str) -> Any:
        if archive.getinfo(name).file_size > MAX_FILE_BYTES:
            raise ValueError(f"{name} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
        return json.loads(archive.read(name), parse_int=str, parse_float=str)

    try:
        with zipfile.ZipFile(path) as archive:
            names = dict.fromkeys(archive.namelist())  # A sample that was tried again is there twice.
            header = next((member(archive, name) for name in _HEADERS if name in names), None)
            samples = (member(archive, name) for name in names if re.fullmatch(r"samples/.+\.json", name))
            kept = [{key: value_at(sample, key) for key in _KEPT} for sample in samples]
            return {"eval": value_at(header, "eval"), "samples": kept}
    except _DAMAGE as error:
        raise UsageError(f"cannot read {path} as a log of Inspect: {error}. Copy it again.") from error


def read_inspect(path: Path, records: Records) -> Iterator[Row]:
    for _, log in records:
        samples, model = value_at(log, "samples"), text_at(log, "eval", "model")
        if not (model and samples and isinstance(samples, list)):
            raise UngradableError(f"{path}: the log has no samples. Run Inspect without --no-log-samples.")
        for number, sample in enumerate(samples):
            place, name = f"{path}, samples[{number}]", text_at(sample, "id") or ""
            if not (question := _question(sample)):
                raise UsageError(f"{place}: no 'input'. Use the file as Inspect wrote it.")
            names = (name, text_at(sample, "metadata", "dataset_name"), text_at(log, "eval", "task"), path.name)
            # Ids count from 1. They only tell apart equal questions, and place those whose wording differs from ours.
            position = re.search(r"(?:^|_)(\d{1,9})$", name, re.ASCII)
            target = text_at(sample, "target") or text_at(sample, "target", 0) or ""
            yield Row(
                place,
                model,
                task_in(" ".join(filter(None, names))) or "",
                int(position[1]) - 1 if position else -1,
                _reply(sample),
                max(whole_number(value_at(sample, "epoch") or "1", "epoch", place) - 1, 0),
                original=question,
                target=target.removeprefix("ANSWER:"),
                run=text_at(log, "eval", "created") or path.name,
                may_be_prompt=True,
            )


def _question(sample: Any) -> str:
    """inspect_evals puts the question after its examples and "QUESTION:", and keeps the options apart."""
    prompt = text_at(sample, "input") or message_text(value_at(sample, "input", -1, "content"))
    question = prompt.rpartition("QUESTION: ")[2].removesuffix("\nOPTIONS:")
    choices = value_at(sample, "choices")
    if not (question and choices and isinstance(choices, list)):
        return question
    options = (f"{option_target(position)} {choice}" for position, choice in enumerate(choices[:26]))
    return "\n".join([question.removesuffix("Options:").rstrip(), "Options:", *options])


def _reply(sample: Any) -> Reply:
    if (choice := value_at(sample, "output", "choices", 0)) is None:
        error = text_at(sample, "error", "message") or "the log has no reply to this question"
        return Reply("", error=error[:500], fault=Failure.ADAPTER_ERROR)
    text = message_text(value_at(choice, "message", "content")).encode(errors="replace").decode()
    return Reply(text, text_at(choice, "stop_reason") in ("max_tokens", "model_length"))
