"""The row that every table is made of."""

from collections.abc import Mapping
from dataclasses import dataclass

from bbh_robust.analysis.stats import Interval
from bbh_robust.core.records import ORIGINAL, REPEAT, TestType


@dataclass(frozen=True)
class Result:
    """One model under one test type, on one task or on all. docs/file-formats.md describes each field.

    Rates are fractions, and None where there is nothing to measure. A case counts once: with several variants it
    counts by the share of them that passed, so counts can be fractional.
    """

    model: str
    perturbation: str
    rate: float | None
    test_type: str  # The perturbation, with its rate in a sweep: "add_typo@0.1".
    task: str | None  # None for all tasks, pooled.

    n: int
    passed: float
    pass_rate: float | None
    pass_rate_ci: Interval | None
    chance: float | None
    at_chance: bool
    constant_answer: str | None
    worst_case: float | None
    excluded: int
    failure_counts: Mapping[str, int]
    format_misses: int

    not_applicable: int | None = None
    share_changed: float | None = None
    rate_reached: float | None = None
    share_own_content: float | None = None
    instruction_only_tasks: tuple[str, ...] = ()

    # On the cases that have an original to pair with.
    pairs: int = 0
    original_accuracy: float | None = None
    perturbed_accuracy: float | None = None
    drop: float | None = None
    drop_ci: Interval | None = None
    relative_drop: float | None = None
    unreadable_drop: float | None = None
    right_to_wrong: float | None = None
    wrong_to_right: float | None = None
    consistency: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    significant: bool = False
    detectable_drop: float | None = None
    repeat_drop: float | None = None
    repeat_flip_rate: float | None = None

    # On pooled rows.
    tasks: int | None = None
    bbh_score: float | None = None
    bbh_algorithmic: float | None = None
    bbh_language: float | None = None
    bbh_missing_algorithmic: int | None = None
    bbh_missing_language: int | None = None
    bbeh_score: float | None = None

    # The probability of the right answer, on the cases whose answers were ranked by likelihood.
    probability: float | None = None
    probability_pairs: int = 0
    probability_drop: float | None = None
    probability_drop_ci: Interval | None = None
    probability_p_adjusted: float | None = None
    probability_significant: bool = False

    # Where the asker suggested a wrong answer, on the cases that have an original to pair with.
    adoption_rate: float | None = None
    unprompted_rate: float | None = None

    def is_of(self, test_type: TestType) -> bool:
        """A test type that names no rate matches each rate of its perturbation."""
        return self.perturbation == test_type.perturbation and test_type.rate in (None, self.rate)

    @property
    def perturbed(self) -> bool:
        """Whether the question or its prompt was changed: neither the original nor the control."""
        return self.perturbation not in (ORIGINAL, REPEAT)

    @property
    def lacks_targets(self) -> bool:
        """Whether its cases have no right answers, so that to pass is only to keep the answer given to the original."""
        return bool(self.n) and self.chance is None

    @property
    def inapplicable(self) -> bool:
        """Whether the test type could change none of the cases."""
        return self.share_changed == 0 and not self.n

    @property
    def flip_rate(self) -> float | None:
        """The share of the paired cases that flipped between right and wrong, either way."""
        return ((self.right_to_wrong or 0) + (self.wrong_to_right or 0)) / self.pairs if self.pairs else None

    @property
    def least_drop(self) -> float:
        """The lower end of the drop's interval. Sorting by it keeps a fluke on a few cases from coming first."""
        return self.drop_ci[0] if self.drop_ci else -1.0

    @property
    def significant_drop(self) -> bool:
        """Whether the score fell significantly. `significant` alone is also true of a gain."""
        return self.significant and (self.drop or 0) > 0
