"""Turns settings into a RunSpec: a new one, or a stored one with some of its options changed."""

from collections.abc import Iterable
from typing import TypeVar

from bbh_robust.core.errors import UsageError
from bbh_robust.core.progress import warn
from bbh_robust.settings.arms import applicable, make_arms
from bbh_robust.settings.fields import Strict, name_of
from bbh_robust.settings.labels import check_reference
from bbh_robust.settings.model import Model, ModelOptions
from bbh_robust.settings.options import PACE, GateOptions, Settings, flag
from bbh_robust.settings.spec import Arm, GateSpec, Grading, Questions, RunSpec

Part = TypeVar("Part", bound=Strict)

_READ_BY = {  # The options that only some metrics read.
    **dict.fromkeys(("distance", "threshold"), ("string", "embedding")),
    "embedding_model": ("embedding",),
    **dict.fromkeys(("judge_model", "judge_prompt", "judge_api_base", "judge_api_key_env"), ("judge",)),
}


def part_of(settings: Settings, part: type[Part]) -> Part:
    return part.model_construct(**settings.given(part.model_fields))


def resolve(settings: Settings) -> RunSpec:
    if settings.api_base and not settings.named_models:
        raise UsageError("--api-base needs --model, the server's name for the model.")
    return RunSpec(
        questions=part_of(settings, Questions),
        arms=make_arms(settings),
        reference=settings.reference,
        grading=_amended_grading(Grading(), settings),
        gate=part_of(settings, GateSpec),
    )


def arms_from_elsewhere(labels: Iterable[str], prompt: str, samples: int) -> tuple[Arm, ...]:
    """The arms of replies that were read from files."""
    return tuple(
        Arm(label=label, model=Model(name=label), prompt=prompt, samples=samples, elsewhere=True) for label in labels
    )


def with_expectation(spec: RunSpec) -> RunSpec:
    """Where the questions have no targets, the model's own answers to the originals are all there is to expect."""
    if spec.questions.has_targets:
        return spec
    if spec.grading.given(["expected"]) == {"expected": "gold"}:
        raise UsageError(
            f"--expected gold needs targets, and {spec.questions.benchmark} has none. "
            "Leave it out, or run with --column target=NAME."
        )
    return spec.replace(grading=spec.grading.replace(expected="original"))


def amend_grading(spec: RunSpec, settings: Settings) -> RunSpec:
    """A stored plan with the changes that can still be made once the replies are in."""
    gate = spec.gate.replace(**settings.given(GateOptions.model_fields))
    amended = spec.replace(grading=_amended_grading(spec.grading, settings), gate=gate, **settings.given(["reference"]))
    check_reference(amended)
    return amended.with_questions(**settings.given(["exclude_defects"]))


def amend_arms(spec: RunSpec, settings: Settings) -> RunSpec:
    """A stored plan whose arms are reached in another way: at a new address, or by functions that are passed again."""
    models = {model.title: model.given() for model in settings.model}
    preprocessors = {name_of(each): each for each in settings.preprocess}
    arms = []
    for arm in spec.arms:
        changes = applicable(settings.given(ModelOptions.model_fields), arm.model) | models.get(arm.model.title, {})
        # The arm keeps its own system message and its way of scoring, since those made the stored replies.
        model = arm.model.replace(**changes | {"system": None, "scoring": None})
        preprocess = preprocessors.get(name_of(arm.preprocess), arm.preprocess)
        arms.append(arm.replace(model=model, preprocess=preprocess, **settings.given(["samples"])))
    return spec.replace(arms=tuple(arms))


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
