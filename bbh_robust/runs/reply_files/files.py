"""Finds the files of replies among the paths given, and hands each to the reader of its format."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from bbh_robust.core.errors import UsageError
from bbh_robust.core.textfiles import json_records
from bbh_robust.runs.reply_files import codex, inspect_logs, lm_eval, openai_batch, own
from bbh_robust.runs.reply_files.row import Row, UngradableError

_READERS = {  # By the test that recognises a file's first record.
    own.is_own: own.read_own,
    lm_eval.is_lm_eval: lm_eval.read_lm_eval,
    inspect_logs.is_inspect: inspect_logs.read_inspect,
    codex.is_codex: codex.read_codex,
}
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".eval")
# Codex's and lm-eval's files of accuracies lie beside their replies, so a folder or a wildcard catches them too.
_SCORE_FILES = ("*_eval_metrics.json*", "results_[0-9]*T*.json")
_EXPECTED = (
    "Expected JSON Lines with model, task, index and reply; a log of lm-eval or Inspect; OpenAI's batch output; "
    "or BBH's Codex outputs."
)


def read_rows(paths: Sequence[Path]) -> tuple[list[Row], list[Path]]:
    """All replies, and the files that hold something else."""
    rows: list[Row] = []
    batched: list[tuple[str, Any]] = []
    passed_over: list[Path] = []
    refusals: list[UngradableError] = []
    for path in _files(paths):
        records = _records(path)
        place, value = next(records, ("", None))
        first, records = value if isinstance(value, dict) else {}, chain([(place, value)], records)
        if openai_batch.is_batch(first):  # Its requests and its replies are in separate files.
            batched += records
        elif read := next((read for recognises, read in _READERS.items() if recognises(first)), None):
            try:
                rows += list(read(path, records))
            except UngradableError as refusal:
                refusals.append(refusal)
                passed_over.append(path)
        elif lm_eval.is_results(first):
            continue
        elif path in paths:
            raise UsageError(f"{place}: not a reply. {_EXPECTED}" if place else f"{path} is empty. {_EXPECTED}")
        else:
            passed_over.append(path)
    rows += openai_batch.read_batch(batched)
    if not rows:
        nothing = UsageError(f"no replies in {', '.join(map(str, paths[:3])) or 'any file'}. {_EXPECTED}")
        raise refusals[0] if refusals else nothing
    return rows, passed_over


def _files(paths: Sequence[Path]) -> list[Path]:
    """Each file once, even if it is named twice or also lies in a named folder."""
    found = chain.from_iterable(_files_in(path) if path.is_dir() else [path] for path in paths)
    return list({path.resolve(): path for path in found if not any(map(path.match, _SCORE_FILES))}.values())


def _files_in(folder: Path) -> Iterator[Path]:
    if (folder / "cases.jsonl").is_file() and (folder / "report.json").is_file():  # A run folder.
        yield folder / "cases.jsonl"
        return
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise UsageError(f"cannot read {folder}: {error.strerror}. Check the path.") from error
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink():
            yield from _files_in(entry)
        elif entry.suffix.lower() in _SUFFIXES:
            yield entry


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() == ".eval":
        yield str(path), inspect_logs.unpacked(path)
        return
    for line, value in json_records(path, parse_number=str):  # A reply of 3.50 stays as it was typed.
        if isinstance(value, list):
            yield from ((f"{path}, line {line}, item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"{path}, line {line}", value
