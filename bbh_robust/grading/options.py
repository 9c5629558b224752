"""How replies are to be graded."""

from dataclasses import dataclass

from bbh_robust.grading.attempt import Metric


@dataclass(frozen=True)
class GradingOptions:
    metrics: tuple[str | Metric, ...] = ("exact",)  # The first decides what passes.
    extractor: str = "auto"
    expected: str = "gold"
    distance: tuple[str, ...] = ()  # At most one for `string` and one for `embedding`.
    threshold: float | None = None  # The greatest distance that passes.
    embedding_model: str | None = None
    judge_prompt: str | None = None  # The template itself, not a path.
