"""From settings to the questions that a run asks."""

from dataclasses import dataclass, replace

from bbh_robust.benchmarks import Dataset, FileOptions, load_dataset, task_names
from bbh_robust.core.errors import DatasetUnavailableError, UsageError
from bbh_robust.core.progress import Progress
from bbh_robust.runs.shards import share_of
from bbh_robust.settings import Settings
from bbh_robust.suite import DEFAULT_PERTURBATIONS, DEFAULT_RATE, Suite, build_suite, resolve_perturbations
from bbh_robust.suite.prompts import THREE_SHOT

_FALLBACK = (
    "BBH could not be downloaded, so the generated 'fresh' cases stand in for it. "
    "For BBH, use --data FOLDER or: bbh-robust download --from URL|FOLDER"
)


@dataclass(frozen=True)
class Questions:
    dataset: Dataset
    suite: Suite
    prompt: str


def prepare_questions(settings: Settings, progress: Progress) -> Questions:
    test_types = resolve_perturbations(settings.perturb or DEFAULT_PERTURBATIONS, settings.lexicons)
    dataset = _load_or_fall_back(settings, progress)
    prompt = _prompt_style(settings, dataset)
    suite = build_suite(
        replace(dataset, cases=share_of(dataset.cases, settings.shard)),
        test_types,
        seed=settings.seed,
        rates=settings.rate or (DEFAULT_RATE,),
        protect=settings.protect,
        variants=settings.variants,
        few_shot=prompt in THREE_SHOT,
    )
    return Questions(dataset, suite, prompt)


def load_cases(name: str, settings: Settings) -> Dataset:
    return load_dataset(
        name,
        data=settings.data,
        tasks=settings.task,
        limit=settings.limit,
        seed=settings.seed,
        difficulty=settings.difficulty,
        exclude_defects=settings.exclude_defects,
        file_options=FileOptions(settings.column, settings.answer_kind, settings.protect_pattern, settings.sheet),
        progress=not settings.quiet,
    )


def _load_or_fall_back(settings: Settings, progress: Progress) -> Dataset:
    """Someone who named a model or a dataset wants those scores and no others."""
    try:
        return load_cases(settings.dataset or "bbh", settings)
    except DatasetUnavailableError:
        generated = all(any(name.startswith(task) for name in task_names("fresh")) for task in settings.task)
        if settings.model or settings.dataset or settings.data or not generated:
            raise
    dataset = load_cases("fresh", settings)
    progress.say(f"{_FALLBACK}\nThese are not BBH scores.")
    return replace(dataset, notices=(*dataset.notices, _FALLBACK))


def _prompt_style(settings: Settings, dataset: Dataset) -> str:
    bare = [task.name for task in dataset.tasks.values() if not task.demonstrations]
    if settings.prompt in THREE_SHOT and bare:
        raise UsageError(
            f"--prompt {settings.prompt} needs worked examples, and {dataset.name} has none for {bare[0]}. "
            "Use --prompt zero-shot-cot or zero-shot."
        )
    if settings.prompt:
        return settings.prompt
    models = settings.models()
    if any(model.completions for model in models) and not bare:
        return "cot"  # A base model follows examples, not instructions.
    if not settings.model and not bare:
        return "direct"  # What the default model follows best.
    return "zero-shot" if all(model.is_local for model in models) else "zero-shot-cot"
