"""run.json: all that is known of a run beside its replies."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from bbh_robust.core.errors import UsageError
from bbh_robust.core.files import replacing
from bbh_robust.core.provenance import RunInfo
from bbh_robust.core.tasks import AnswerKind, Demonstration, Task
from bbh_robust.core.textfiles import read_text
from bbh_robust.settings import Model, Settings

FORMAT_VERSION = 1
MANIFEST = "run.json"
_ONE_INVOCATION = {"out", "quiet", "no_cache", "max_cost"}


@dataclass(frozen=True)
class Manifest:
    info: RunInfo
    settings: Settings
    tasks: Mapping[str, Task]  # Read back without their protection, which has done its work.
    functions: tuple[str, ...] = ()  # The models that were Python objects, and so could not be saved.


def write_manifest(folder: Path, manifest: Manifest) -> None:
    settings = manifest.settings
    savable = settings.model_copy(update={"model": tuple(map(_named, settings.model))} if settings.model else {})
    if settings.judge_model:
        savable = savable.model_copy(update={"judge_model": _named(settings.judge_model)})
    models = [*settings.model, *filter(None, [settings.judge_model])]
    content = {
        "format_version": FORMAT_VERSION,
        "settings": savable.model_dump(mode="json", exclude_unset=True, exclude=_ONE_INVOCATION),
        "functions": sorted({*manifest.functions, *(model.title for model in models if model.function)}),
        "info": asdict(manifest.info),
        "tasks": [_task_fields(task) for task in manifest.tasks.values()],
    }
    with replacing(folder / MANIFEST) as file:
        file.write(json.dumps(content, indent=1).encode() + b"\n")


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise UsageError(f"{folder} is no run folder: it has no {MANIFEST}. Name one that `run` or `score` wrote.")
    try:
        content = json.loads(read_text(path))
        if content["format_version"] > FORMAT_VERSION:
            raise UsageError(
                f"{folder} has format {content['format_version']}, from a newer bbh-robust. Upgrade to open it."
            )
        datetime.fromisoformat(content["info"]["created"])
        return Manifest(
            TypeAdapter(RunInfo).validate_python(content["info"]),
            Settings.model_validate(content["settings"]),
            {fields["name"]: _task(fields) for fields in content["tasks"]},
            TypeAdapter(tuple[str, ...]).validate_python(content["functions"]),
        )
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise UsageError(
            f"{path} is damaged ({type(error).__name__}). Run again: stored replies cost nothing."
        ) from None


def _named(model: Model) -> Model:
    return model.model_copy(update={"name": model.name or model.title})


def _task_fields(task: Task) -> dict[str, Any]:
    fields = {name: getattr(task, name) for name in ("name", "kind", "choices", "scoring", "description")}
    return fields | {"demonstrations": [shown._asdict() for shown in task.demonstrations]}


def _task(fields: Mapping[str, Any]) -> Task:
    demonstrations = tuple(Demonstration(**shown) for shown in fields["demonstrations"])
    kind, choices = AnswerKind(fields["kind"]), tuple(fields["choices"])
    return Task(fields["name"], kind, choices, fields["scoring"], fields["description"], demonstrations)
