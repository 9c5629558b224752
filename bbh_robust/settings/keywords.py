"""The settings as keyword arguments, for editors and type checkers. docs/reference.md describes each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from bbh_robust.settings.model import Model
from perturbations import Perturbation

AnyModel = str | Model | Mapping[str, Any] | Callable[[str], Any]
AnyPerturbation = str | Perturbation | Callable[..., Any]
PromptStyle = Literal["zero-shot-cot", "zero-shot", "cot", "direct"]
NamesOrFunctions = str | Callable[..., Any] | Sequence[str | Callable[..., Any]]


class Options(TypedDict, total=False):
    config: str | Path | None
    model: AnyModel | Sequence[AnyModel]
    api_base: str | None
    perturb: AnyPerturbation | Sequence[AnyPerturbation]
    task: str | Sequence[str]
    limit: int | None
    out: str | Path | None

    dataset: str | Path | Iterable[Any] | None
    data: str | Path | None
    rate: float | Sequence[float]
    protect: Literal["readable", "strict", "payload", "none"]
    variants: int
    search_budget: int | None
    seed: int
    difficulty: int | None
    exclude_defects: bool
    lexicons: Mapping[str, str | Path]
    column: Mapping[str, str]
    sheet: str | None
    encoding: str | None
    decimal_mark: Literal["point", "comma"] | None
    count_from: Literal[0, 1] | None
    answer_kind: str | Mapping[str, str]
    protect_pattern: str | Sequence[str]
    subject_pattern: str | Sequence[str]
    language: str | None

    prompt: PromptStyle | Sequence[PromptStyle] | None
    template: str | Path | Sequence[str | Path]
    preprocess: NamesOrFunctions
    arms: Sequence[Mapping[str, Any]]
    reference: str | None
    samples: int
    scoring: Literal["generate", "likelihood"] | None
    api_key_env: str | None
    max_tokens: int | None
    temperature: float | None
    system: str | Sequence[str] | None
    reasoning_effort: str | None
    params: Mapping[str, Any]
    completions: bool
    dtype: Literal["float32", "bfloat16"] | None

    metric: NamesOrFunctions
    expected: Literal["gold", "original"]
    extractor: Literal["auto", "paper"]
    distance: str | Sequence[str]
    threshold: float | None
    embedding_model: str | None
    judge_model: AnyModel | None
    judge_api_base: str | None
    judge_api_key_env: str | None
    judge_prompt: str | Path | None

    min_pass_rate: float | None
    max_drop: float | None
    baseline: str | Path | None
    gates: Sequence[Mapping[str, Any]]
    until_decided: bool
    margin: float | None

    price: tuple[float, float]
    max_cost: float | None
    concurrency: int | None
    rpm: float | None
    timeout: float
    retries: int
    batch_size: int | None
    no_cache: bool
    shard: str | None
    quiet: bool
