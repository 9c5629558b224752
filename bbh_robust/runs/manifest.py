"""run.json: all that is known of a run beside its replies."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from bbh_robust.core.errors import UsageError
from bbh_robust.core.files import write_text
from bbh_robust.core.tasks import AnswerKind, Demonstration, Task
from bbh_robust.core.textfiles import read_text
from bbh_robust.runs.first_release import settings_fields, with_spec
from bbh_robust.runs.info import RunInfo
from bbh_robust.settings.options import Execution

FORMAT_VERSION = 1
MANIFEST = "run.json"


@dataclass(frozen=True)
class Manifest:
    info: RunInfo
    tasks: Mapping[str, Task]  # Read back without their protection, which has done its work.
    lines: int | None  # The number of lines in cases.jsonl. The first release did not record it.
    shard: str | None = None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    content = {
        **info_fields(manifest.info),
        "lines": manifest.lines,
        "shard": manifest.shard,
        **settings_fields(manifest.info.spec, manifest.shard),
        "tasks": [_task_fields(task) for task in manifest.tasks.values()],
    }
    write_text(folder / MANIFEST, json.dumps(content, indent=1) + "\n")


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise UsageError(f"{folder} is no run folder: it has no {MANIFEST}. Name one that `run` or `score` wrote.")
    with stored_fields(folder / MANIFEST) as content:
        if "spec" not in content:
            content = with_spec(content)
        TypeAdapter(list[str]).validate_python(content["functions"])  # Only to find damage.
        tasks = {fields["name"]: _task(fields) for fields in content["tasks"]}
        lines = TypeAdapter(int | None).validate_python(content["lines"])
        shard = Execution(shard=content["shard"]).shard
        return Manifest(read_info(content), tasks, lines, shard)


@contextmanager
def stored_fields(path: Path) -> Iterator[Any]:
    """The content of one of a run's JSON files. An error while it is being taken apart means that it is damaged."""
    try:
        content = json.loads(read_text(path))
        if content["format_version"] > FORMAT_VERSION:
            raise UsageError(
                f"{path} has format {content['format_version']}, from a newer bbh-robust. Upgrade to open it."
            )
        yield content
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(
            f"{path} is damaged ({type(error).__name__}). Run again: stored replies cost nothing."
        ) from None


def info_fields(info: RunInfo) -> dict[str, Any]:
    facts = {name: value for name, value in asdict(info).items() if name not in ("spec", "decoding")}
    spec = info.spec.model_dump(mode="json")
    return {"format_version": FORMAT_VERSION, "spec": spec, "info": {"signature": asdict(info.signature), **facts}}


def read_info(content: Mapping[str, Any]) -> RunInfo:
    facts = content["info"]
    datetime.fromisoformat(facts["created"])  # Only to find damage.
    return TypeAdapter(RunInfo).validate_python(
        facts | {"spec": content["spec"], "decoding": facts["signature"]["decoding"]}
    )


def _task_fields(task: Task) -> dict[str, Any]:
    fields = {name: getattr(task, name) for name in ("name", "kind", "choices", "scoring", "description", "classifies")}
    return fields | {"demonstrations": [shown._asdict() for shown in task.demonstrations]}


def _task(fields: Mapping[str, Any]) -> Task:
    demonstrations = tuple(Demonstration(**shown) for shown in fields["demonstrations"])
    kind, choices = AnswerKind(fields["kind"]), tuple(fields["choices"])
    task = Task(fields["name"], kind, choices, fields["scoring"], fields["description"], demonstrations)
    return replace(task, classifies=bool(fields.get("classifies")))
