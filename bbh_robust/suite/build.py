"""Draws every test type's variants of every case."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bbh_robust.datasets.dataset import Dataset
from bbh_robust.errors import UsageError, unknown
from bbh_robust.provenance import Coverage
from bbh_robust.records import ORIGINAL, Case, Variant
from bbh_robust.suite.names import TestType
from bbh_robust.suite.prompt_changes import Changed, Setting
from bbh_robust.tasks import AnswerKind, Task
from perturbations import Passage, apply_edits
from perturbations.engine import DEFAULT_RATE, draw_edits
from perturbations.protection import LEVELS, Level
from perturbations.randomness import seeded
from perturbations.words import WORD


@dataclass(frozen=True)
class Suite:
    variants: Sequence[Variant]  # For each case, the original and then its variants.
    coverage: tuple[Coverage, ...]


def build_suite(
    dataset: Dataset,
    test_types: Sequence[TestType],
    *,
    seed: int = 0,
    rates: Sequence[float] = (DEFAULT_RATE,),
    protect: str = "strict",
    variants: int = 1,
    few_shot: bool = False,
) -> Suite:
    """All the questions of a run. `few_shot` says whether its prompts show demonstrations."""
    if protect not in LEVELS:
        raise unknown("protection level", protect, LEVELS)
    if not rates or not all(0 < rate <= 1 for rate in rates):
        raise UsageError("a rate is a fraction above 0 and up to 1, as in --rate 0.1 or --rate 0.05,0.1,0.3")
    if variants < 1:
        raise UsageError("--variants must be 1 or more")
    columns = [(kind, rate) for kind in test_types for rate in (dict.fromkeys(rates) if kind.rated else (None,))]
    drawers = {name: _Drawer(task, seed, protect, few_shot) for name, task in dataset.tasks.items()}
    asked: list[Variant] = []
    tallies: dict[tuple[str, float | None, str], Counter[str]] = defaultdict(Counter)
    for case in dataset.cases:
        asked.append(Variant(case, ORIGINAL, case.input, case.target))
        for test_type, rate in columns:
            drawn = drawers[case.task].draw(case, test_type, rate, variants)
            tally = tallies[test_type.name, rate, case.task]
            tally["cases"] += 1
            tally["changed"] += bool(drawn)
            for changed in drawn:
                asked.append(changed.variant)
                tally["words"] += changed.words
                tally["edited"] += changed.edited_words
    coverage = (Coverage(*key, n["cases"], n["changed"], n["words"], n["edited"]) for key, n in tallies.items())
    return Suite(asked, tuple(coverage))


class _Drawer:
    """Draws the variants of one task's cases."""

    def __init__(self, task: Task, seed: int, level: Level, few_shot: bool) -> None:
        self._task, self._seed, self._level, self._few_shot = task, seed, level, few_shot
        self._latest: tuple[Case, Passage] | None = None

    def draw(self, case: Case, test_type: TestType, rate: float | None, count: int) -> list[Changed]:
        drawn = list(self._draws(case, test_type, rate, count))
        if len(drawn) > 1 and len({(one.variant.input, one.variant.framing) for one in drawn}) == 1:
            return drawn[:1]  # Chance plays no part, and copies would pass for further evidence.
        return drawn

    def _draws(self, case: Case, test_type: TestType, rate: float | None, count: int) -> Iterator[Changed]:
        for number in range(count):
            key = (self._seed, case.task, case.index, number)
            changed: Changed | None = Changed(Variant(case, test_type.name, case.input, case.target, rate, number))
            if changed and test_type.perturbations:
                changed = self._edit(changed.variant, test_type, key)
            for change in test_type.prompt_changes:
                if changed is None or (self._level != "none" and change.name in self._task.protection.rules_out):
                    changed = None
                    break
                further = change.apply(
                    changed.variant, Setting(self._task, self._demonstrations, seeded(*key, change.name))
                )
                changed = further and Changed(
                    further.variant, changed.words + further.words, changed.edited_words + further.edited_words
                )
            if changed:
                yield changed

    def _edit(self, variant: Variant, test_type: TestType, key: tuple[str | int, ...]) -> Changed | None:
        case = variant.case
        if self._latest is None or self._latest[0] is not case:
            self._latest = case, self._passage(case.input, case.target)
        passage = self._latest[1]
        try:
            edits, edited = draw_edits(passage, test_type.perturbations, variant.rate or DEFAULT_RATE, key)
            text = apply_edits(case.input, edits)
        except Exception as error:
            if all(member.family != "custom" for member in test_type.perturbations):
                raise
            raise UsageError(
                f"the perturbation {test_type.name} failed on {case.task} case {case.index} ({error!r}). "
                "It should take a word and a random generator, and return a string or None."
            ) from error
        if text == case.input:
            return None
        return Changed(variant._replace(input=text, edits=edits), passage.marking.word_count, edited)

    @cached_property
    def _demonstrations(self) -> list[Passage]:
        return [self._passage(shown.input, shown.answer) for shown in self._task.demonstrations if self._few_shot]

    def _passage(self, question: str, answer: str) -> Passage:
        """An answer that is copied from the question must still be there to copy."""
        copied = answer if self._task.kind in (AnswerKind.TEXT, AnswerKind.WORDS) else " ".join(self._task.choices)
        return Passage(question, self._task.protection, self._level, keep=WORD.findall(copied))
