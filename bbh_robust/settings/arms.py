"""Makes an arm of every combination of the models, prompts, system messages and preprocessors."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from bbh_robust.core.errors import UsageError
from bbh_robust.settings.labels import distinct, labelled
from bbh_robust.settings.model import Model, ModelOptions
from bbh_robust.settings.options import DEFAULT_MODEL, ArmEntry, Settings
from bbh_robust.settings.spec import NO_PREPROCESSOR, TEMPLATE_STYLE, Arm
from bbh_robust.settings.templates import load_templates

SAMPLING_TEMPERATURE = 0.7
_SERVER = ("api_base", "api_key_env")


def make_arms(settings: Settings) -> tuple[Arm, ...]:
    arms = [arm for entry in settings.arms or [ArmEntry()] for arm in _combinations(entry, settings)]
    for arm in arms:
        if arm.ranks:
            _refuse_what_ranking_excludes(arm)
    return labelled(arms)


def applicable(shared: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """A shared server is not meant for a local model, or for one that is reached through its provider."""
    has_no_use = model.provider_base or (model.name.startswith("hf:") and not model.api_base)
    return {name: value for name, value in shared.items() if not (has_no_use and name in _SERVER)}


def _combinations(entry: ArmEntry, settings: Settings) -> Iterator[Arm]:
    """What an entry of `arms` leaves out comes from the shared options."""
    prompts = entry if entry.prompt or entry.template else settings
    templates = distinct([template for source in prompts.template for template in load_templates(source)])
    ways: list[dict[str, Any]] = [{"prompt": style} for style in dict.fromkeys(prompts.prompt)]
    ways += [{"prompt": TEMPLATE_STYLE, "template": template} for template in templates]
    preprocessors = distinct(entry.preprocess or settings.preprocess or [NO_PREPROCESSOR])
    for given in _models(entry, settings):
        model = _with_shared_options(given, entry, settings)
        systems = entry.system or ([model.system] if model.system is not None else settings.system) or [""]
        for way, system, preprocess in product(ways or [{}], dict.fromkeys(systems), preprocessors):
            yield Arm(
                label=entry.label or "",
                model=model.replace(system=None, scoring=None),
                scoring=model.scoring or "generate",
                system=system or None,
                preprocess=preprocess,
                samples=settings.samples,
                **way,
            )


def _models(entry: ArmEntry, settings: Settings) -> Sequence[Model]:
    """An entry may name a model that `model` describes in full."""
    described = {model.title: model for model in settings.model}
    own = [described.get(model.name, model) if model.given().keys() == {"name"} else model for model in entry.model]
    return own or settings.model or [Model(name=DEFAULT_MODEL)]


def _with_shared_options(model: Model, entry: ArmEntry, settings: Settings) -> Model:
    """An arm's own options win over its model's, and those win over the shared ones."""
    model = model.replace(**entry.given(ModelOptions.model_fields) | {"params": model.params | entry.params})
    shared = applicable(settings.given(ModelOptions.model_fields), model)
    if model.api_base not in (None, settings.api_base):
        shared.pop("api_key_env", None)  # That key was named for another address.
    if settings.samples > 1 and not model.needs_its_own_temperature:
        shared.setdefault("temperature", SAMPLING_TEMPERATURE)
    return model.replace(**shared | model.given() | {"params": settings.params | model.params})


def _refuse_what_ranking_excludes(arm: Arm) -> None:
    if arm.prompt.endswith("cot") or (arm.template and arm.template.built_in and arm.template.reasons):
        named = f"--template {arm.template.source}" if arm.template else f"--prompt {arm.prompt}"
        raise UsageError(
            f"{named} asks for reasoning, but --scoring likelihood takes the answer straight after the question. "
            f"Use --prompt zero-shot or direct, --template formats, or --scoring generate for {arm.model.title}."
        )
    if arm.samples > 1:
        raise UsageError(
            "--samples would give the same answer each time under --scoring likelihood. Leave one of the two out."
        )
