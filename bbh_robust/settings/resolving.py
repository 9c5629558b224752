"""Turns settings into a RunSpec: a new one, or a stored one with some of its options changed."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from bbh_robust.core.errors import UsageError
from bbh_robust.core.progress import warn
from bbh_robust.settings.fields import Strict, name_of
from bbh_robust.settings.model import Model, ModelOptions
from bbh_robust.settings.options import DEFAULT_MODEL, PACE, GateOptions, Settings, flag
from bbh_robust.settings.spec import Arm, Grading, Questions, RunSpec

Part = TypeVar("Part", bound=Strict)

SAMPLING_TEMPERATURE = 0.7
_SERVER = ("api_base", "api_key_env")
_READ_BY = {  # The options that only some metrics read.
    **dict.fromkeys(("distance", "threshold"), ("string", "embedding")),
    "embedding_model": ("embedding",),
    **dict.fromkeys(("judge_model", "judge_prompt", "judge_api_base", "judge_api_key_env"), ("judge",)),
}


def part_of(settings: Settings, part: type[Part]) -> Part:
    return part.model_construct(**settings.given(part.model_fields))


def resolve(settings: Settings) -> RunSpec:
    arms = tuple(_arm(model, settings) for model in settings.model or [Model(name=DEFAULT_MODEL)])
    grading = _amended_grading(Grading(), settings)
    return RunSpec(
        questions=part_of(settings, Questions), arms=arms, grading=grading, gate=part_of(settings, GateOptions)
    )


def arms_from_elsewhere(labels: Iterable[str], prompt: str, samples: int) -> tuple[Arm, ...]:
    """The arms of replies that were read from files."""
    return tuple(
        Arm(label=label, model=Model(name=label), prompt=prompt, samples=samples, elsewhere=True) for label in labels
    )


def amend_grading(spec: RunSpec, settings: Settings) -> RunSpec:
    """A stored plan with the changes that can still be made once the replies are in."""
    gate = spec.gate.replace(**settings.given(GateOptions.model_fields))
    amended = spec.replace(grading=_amended_grading(spec.grading, settings), gate=gate)
    return amended.with_questions(**settings.given(["exclude_defects"]))


def amend_arms(spec: RunSpec, settings: Settings) -> RunSpec:
    """A stored plan whose arms are reached in another way: at a new address, or as functions that are passed again."""
    passed_again = {model.title: model.given() for model in settings.model}
    arms = []
    for arm in spec.arms:
        changes = _applicable(settings.given(ModelOptions.model_fields), arm.model)
        changes |= passed_again.get(arm.model.title, {})
        system = changes.pop("system", arm.system)
        changes.pop("scoring", None)  # The stored replies were scored in the arm's own way.
        arms.append(arm.replace(model=arm.model.replace(**changes), system=system, **settings.given(["samples"])))
    return spec.replace(arms=tuple(arms))


def _arm(model: Model, settings: Settings) -> Arm:
    """A model's own options win over the shared ones."""
    shared = _applicable(settings.given(ModelOptions.model_fields), model)
    if model.api_base not in (None, settings.api_base):
        shared.pop("api_key_env", None)  # That key was named for another address.
    if settings.samples > 1:
        shared.setdefault("temperature", SAMPLING_TEMPERATURE)
    model = model.replace(**shared | model.given() | {"params": settings.params | model.params})
    if model.scoring == "likelihood":
        _refuse_what_ranking_excludes(model, settings)
    return Arm(
        label=model.title,
        model=model.replace(system=None, scoring=None),
        scoring=model.scoring or "generate",
        system=model.system,
        prompt=settings.prompt or "",
        samples=settings.samples,
    )


def _refuse_what_ranking_excludes(model: Model, settings: Settings) -> None:
    if settings.prompt in ("cot", "zero-shot-cot"):
        raise UsageError(
            f"--prompt {settings.prompt} asks for reasoning, but --scoring likelihood takes the answer straight after "
            f"the question. Use --prompt zero-shot or direct, or --scoring generate for {model.title}."
        )
    if settings.samples > 1:
        raise UsageError(
            "--samples would give the same answer each time under --scoring likelihood. Leave one of the two out."
        )


def _applicable(shared: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """A shared server is not meant for a local model, or for one that is reached through its provider."""
    has_no_use = model.provider_base or (model.name.startswith("hf:") and not model.api_base)
    return {name: value for name, value in shared.items() if not (has_no_use and name in _SERVER)}


def warn_of_idle_metric_options(grading: Grading) -> None:
    for name, readers in _READ_BY.items():
        if getattr(grading, name) not in (None, ()) and not any(metric in grading.metric for metric in readers):
            warn(f"{flag(name)} does nothing without --metric {' or '.join(readers)}.")


def _amended_grading(stored: Grading, settings: Settings) -> Grading:
    given = settings.given(Grading.model_fields)
    functions = {name_of(metric): metric for metric in stored.metric if callable(metric)}
    named = given.get("metric", stored.metric)  # A function that the run was graded by can be named as reports name it.
    metrics = given["metric"] = tuple(functions.get(each, each) if isinstance(each, str) else each for each in named)
    # A stored threshold was chosen for the stored metrics, and would be wrong for others.
    changed = [metric for metric in (*metrics, *stored.metric) if (metric in metrics) != (metric in stored.metric)]
    outdated = [name for name, readers in _READ_BY.items() if any(metric in readers for metric in changed)]
    if settings.judge_model:
        outdated += ["judge_api_base", "judge_api_key_env"]
    grading = stored.replace(**{name: Grading.model_fields[name].default for name in outdated} | given)
    if grading.judge_model is None:
        return grading
    own = settings.judge_model.given() if settings.judge_model else {}
    return grading.replace(judge_model=grading.judge_model.replace(**settings.given(PACE) | own))
