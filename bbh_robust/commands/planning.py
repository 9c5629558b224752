"""Loads the cases that a spec asks for, makes their variants, and writes into the spec what its options meant."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bbh_robust.benchmarks.benchmark import Dataset
from bbh_robust.benchmarks.registry import BENCHMARKS, load_dataset
from bbh_robust.commands.inheriting import with_inherited_level
from bbh_robust.core.errors import DatasetUnavailableError, UsageError
from bbh_robust.core.progress import Progress, warn
from bbh_robust.reporting.wording import printable
from bbh_robust.runs.shards import share_of
from bbh_robust.settings.labels import check_reference
from bbh_robust.settings.options import DEFAULT_MODEL, DEFAULT_SAMPLE, Execution, Settings
from bbh_robust.settings.resolving import part_of, resolve
from bbh_robust.settings.spec import Arm, Questions, RunSpec
from bbh_robust.suite.build import Suite, build_suite
from bbh_robust.suite.languages import language_notices
from bbh_robust.suite.names import DEFAULT_PERTURBATIONS, lexicon_digests, parse_test_type, resolve_perturbations
from bbh_robust.suite.prompts import THREE_SHOT, Prompter
from perturbations.engine import DEFAULT_RATE

_DEFAULTS_OUTSIDE_ENGLISH = ("add_typo", "add_ocr_typo")
_FALLBACK = (
    "BBH could not be downloaded, so the generated 'fresh' cases stand in for it. "
    "For BBH, use --data FOLDER or: bbh-robust download --from URL|FOLDER"
)


@dataclass(frozen=True)
class Plan:
    spec: RunSpec
    execution: Execution
    dataset: Dataset
    suite: Suite


def plan_run(settings: Settings) -> Plan:
    """Like `plan`, but with no model named it keeps to a sample that the default one can answer quickly."""
    settings = with_inherited_level(settings)
    if not settings.named_models:
        settings = settings.replace(limit=settings.limit or DEFAULT_SAMPLE)
        notice = f"No --model: trying {DEFAULT_MODEL} on this machine, on at most {settings.limit:,} cases."
        Progress(quiet=settings.quiet).say(notice)
    return plan(settings)


def plan(settings: Settings) -> Plan:
    spec, execution = resolve(settings), part_of(settings, Execution)
    check_reference(spec)
    questions = spec.questions
    defaults = _DEFAULTS_OUTSIDE_ENGLISH if questions.language else DEFAULT_PERTURBATIONS
    combinations = resolve_perturbations(questions.perturb or defaults, questions.lexicons)
    rates = tuple(dict.fromkeys(questions.rate)) or (DEFAULT_RATE,)
    test_types = tuple(test_type for each in combinations for test_type in each.test_types(rates))
    dataset = _load_or_fall_back(questions, execution, default_model=not settings.named_models)
    default_style = _default_style(spec, dataset, default_model=not settings.named_models)
    spec = with_dataset(spec, dataset).with_questions(
        rate=rates, test_types=test_types, lexicon_digests=lexicon_digests(test_types, questions.lexicons)
    )
    spec = spec.replace(arms=tuple(arm.replace(prompt=arm.prompt or default_style) for arm in spec.arms))
    _warn_of_idle_options(settings, spec)
    for notice in language_notices(dataset, combinations, questions.language):
        warn(printable(notice))
        dataset = replace(dataset, notices=(*dataset.notices, notice))
    share = replace(dataset, cases=share_of(dataset.cases, execution.shard))
    suite = build_suite(
        share, combinations, spec.questions, few_shot=any(arm.prompt in THREE_SHOT for arm in spec.arms)
    )
    return Plan(spec.replace(arms=tuple(_with_inapplicable(spec.arms, suite))), execution, dataset, suite)


def _with_inapplicable(arms: Iterable[Arm], suite: Suite) -> Iterator[Arm]:
    """A test type that an arm's prompt cannot show would ask the original again, and pass for no drop."""
    framings = {variant.perturbation: variant.framing for variant in suite.variants}
    for arm in arms:
        prompter = Prompter.of(arm)
        yield arm.replace(inapplicable=tuple(name for name in framings if not prompter.can_show(framings[name])))


def with_dataset(spec: RunSpec, dataset: Dataset) -> RunSpec:
    kinds = {} if dataset.name in BENCHMARKS else {name: task.kind.value for name, task in dataset.tasks.items()}
    return spec.with_questions(
        benchmark=dataset.name, revision=dataset.revision, tasks=tuple(dataset.tasks), answer_kinds=kinds
    )


def _load_or_fall_back(questions: Questions, execution: Execution, *, default_model: bool) -> Dataset:
    """Generated cases stand in for BBH only on a first try. Whoever named a model or a dataset wants those scores."""
    try:
        return load_dataset(questions, progress=not execution.quiet)
    except DatasetUnavailableError:
        generated = all(any(name.startswith(task) for name in BENCHMARKS["fresh"].tasks) for task in questions.task)
        if not default_model or questions.dataset or questions.data or not generated:
            raise
    dataset = load_dataset(questions.replace(dataset="fresh"))
    Progress(quiet=execution.quiet).say(f"{_FALLBACK}\nThese are not BBH scores.")
    return replace(dataset, notices=(*dataset.notices, _FALLBACK))


def _default_style(spec: RunSpec, dataset: Dataset, *, default_model: bool) -> str:
    """The prompt style of the arms that name none. It also refuses a style that the tasks have no examples for."""
    without_examples = [task.name for task in dataset.tasks.values() if not task.demonstrations]
    for arm in spec.arms:
        if arm.prompt in THREE_SHOT and without_examples:
            raise UsageError(
                f"--prompt {arm.prompt} needs worked examples, and {dataset.name} has none for {without_examples[0]}. "
                "Use --prompt zero-shot-cot or zero-shot."
            )
    ranks = any(arm.ranks for arm in spec.arms)  # Ranking leaves no room for reasoning.
    if any(arm.model.completions for arm in spec.arms) and not without_examples:
        return "direct" if ranks else "cot"  # A base model follows examples, not instructions.
    if default_model and not without_examples:
        return "direct"  # The default model follows this style best.
    return "zero-shot" if ranks or all(arm.model.is_local for arm in spec.arms) else "zero-shot-cot"


def _warn_of_idle_options(settings: Settings, spec: RunSpec) -> None:
    if settings.api_base and all(arm.model.is_local for arm in spec.arms):
        warn("--api-base has no effect on an hf: model, which runs here. For a server, leave out the 'hf:'.")
    if settings.rate and not any(test_type.rate for test_type in spec.questions.test_types):
        warn("--rate has no effect, since none of these test types takes a rate.")
    for name in settings.lexicons:
        if parse_test_type(name).perturbation not in spec.questions.lexicon_digests:
            warn(f"The lexicon for {name} has no effect, since no test type uses that perturbation.")
