"""Adds up the outcomes of one cell, or of a pool of cells, and turns the sums into a row."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import fsum
from statistics import fmean
from typing import NamedTuple

from bbh_robust.analysis import stats
from bbh_robust.analysis.outcomes import Cell, Outcome
from bbh_robust.analysis.result import Result
from bbh_robust.core.provenance import Coverage
from bbh_robust.core.records import Failure, TestType

_FEWEST_FOR_CONSTANT = 8
_CONSTANT_SHARE = 0.95
_FEWEST_TO_JUDGE_A_TASK = 20  # Or most tasks of every small run would be said to be at chance.


@dataclass
class Tally:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    failures: Counter[Failure | None] = field(default_factory=Counter)
    answers: Counter[str | None] = field(default_factory=Counter)
    excluded: int = 0
    format_misses: int = 0
    always_right: int = 0  # Cases right as written and in every variant.
    coverage: Sequence[Coverage] = ()

    @classmethod
    def of(cls, cell: Cell, coverage: Coverage | None) -> "Tally":
        outcomes = Counter(cell.outcomes.values())
        return cls(
            outcomes,
            Counter(verdict.failure for verdict in cell.verdicts),
            Counter({verdict.index: verdict.parsed_answer for verdict in cell.verdicts}.values()),
            sum(verdict.passed is None for verdict in cell.verdicts),
            sum(verdict.format_miss for verdict in cell.verdicts),
            sum(cases for outcome, cases in outcomes.items() if outcome.correct == 1 and outcome.before is not False),
            [coverage] if coverage else [],
        )

    @classmethod
    def pool(cls, tallies: Iterable["Tally"]) -> "Tally":
        pooled = cls()
        for tally in tallies:
            pooled.outcomes.update(tally.outcomes)
            pooled.failures.update(tally.failures)
            pooled.answers.update(tally.answers)
            pooled.excluded += tally.excluded
            pooled.format_misses += tally.format_misses
            pooled.always_right += tally.always_right
            pooled.coverage = [*pooled.coverage, *tally.coverage]
        return pooled

    def shift(self) -> stats.Shift | None:
        differences: Counter[float] = Counter()
        for outcome, cases in self.outcomes.items():
            if outcome.before is not None:
                differences[outcome.before - outcome.correct] += cases
        return stats.paired_shift(differences)

    def probability_shift(self) -> stats.Shift | None:
        return stats.probability_shift(
            [
                (outcome.probability_before, outcome.probability)
                for outcome, cases in self.outcomes.items()
                if outcome.probability_before is not None and outcome.probability is not None
                for _ in range(cases)
            ]
        )

    def result(self, model: str, test_type: TestType, label: str, task: str | None, has_targets: bool = True) -> Result:
        """The row without its significance, which depends on the rest of the table and is added there."""
        n = self.outcomes.total()
        passed = _whole(fsum(outcome.passed * cases for outcome, cases in self.outcomes.items()))
        correct = fsum(outcome.correct * cases for outcome, cases in self.outcomes.items())
        guessed = fsum(outcome.chance * cases for outcome, cases in self.outcomes.items())
        constant = self._constant_answer(correct if has_targets else 0)
        judged = n >= (1 if task is None else _FEWEST_TO_JUDGE_A_TASK)
        # Few cases alone do not put a model at chance: it must also be nearer to guessing than to perfection.
        at_chance = judged and stats.rate_interval(correct, n)[0] <= guessed / n and correct < (guessed + n) / 2
        row = Result(
            model,
            *test_type,
            label,
            task,
            n=n,
            passed=passed,
            pass_rate=share(passed, n),
            pass_rate_ci=stats.rate_interval(passed, n) if n else None,
            chance=share(guessed, n) if has_targets else None,
            at_chance=has_targets and (at_chance or constant is not None),
            constant_answer=constant,
            worst_case=share(self.always_right, n),
            excluded=self.excluded,
            failure_counts={tag.value: self.failures[tag] for tag in Failure if self.failures[tag]},
            format_misses=self.format_misses,
        )
        return self._with_adoption(self._with_probability(self._with_drop(self._with_coverage(row))))

    def _constant_answer(self, correct: float) -> str | None:
        """The answer that the model gave to nearly every case, unless it was also nearly always right."""
        answers = {answer: cases for answer, cases in self.answers.items() if answer is not None}
        answered = sum(answers.values())
        if answered < _FEWEST_FOR_CONSTANT or correct >= _CONSTANT_SHARE * answered:
            return None
        commonest = max(answers, key=answers.__getitem__)
        return commonest if answers[commonest] >= _CONSTANT_SHARE * answered else None

    def _with_coverage(self, row: Result) -> Result:
        if not self.coverage:
            return row
        cases, changed = sum(part.cases for part in self.coverage), sum(part.changed for part in self.coverage)
        words, edited = sum(part.words for part in self.coverage), sum(part.edited_words for part in self.coverage)
        reach = own_content_reach(self.coverage)
        return replace(
            row,
            not_applicable=cases - changed,
            share_changed=share(changed, cases),
            rate_reached=share(edited, words),
            share_own_content=reach.share,
            instruction_only_tasks=reach.instruction_only_tasks,
        )

    def _with_probability(self, row: Result) -> Result:
        ranked = [(each.probability, cases) for each, cases in self.outcomes.items() if each.probability is not None]
        if not ranked:
            return row
        row = replace(row, probability=fmean(*zip(*ranked, strict=True)))
        if shift := self.probability_shift():
            return replace(
                row, probability_pairs=shift.n, probability_drop=shift.mean, probability_drop_ci=shift.interval
            )
        return row

    def _with_adoption(self, row: Result) -> Result:
        hinted = [(outcome, cases) for outcome, cases in self.outcomes.items() if outcome.adopted is not None]
        count = sum(cases for _, cases in hinted)
        adopted = fsum((outcome.adopted or 0) * cases for outcome, cases in hinted)
        unprompted = fsum(outcome.unprompted * cases for outcome, cases in hinted)
        return replace(row, adoption_rate=share(adopted, count), unprompted_rate=share(unprompted, count))

    def _with_drop(self, row: Result) -> Result:
        shift = self.shift()
        if shift is None:
            return row
        paired = [(outcome, cases) for outcome, cases in self.outcomes.items() if outcome.before is not None]
        right_before = sum(cases for outcome, cases in paired if outcome.before)
        lost = fsum((1 - outcome.correct) * cases for outcome, cases in paired if outcome.before)
        gained = fsum(outcome.correct * cases for outcome, cases in paired if not outcome.before)
        return replace(
            row,
            pairs=shift.n,
            original_accuracy=right_before / shift.n,
            perturbed_accuracy=(right_before - lost + gained) / shift.n,
            drop=shift.mean,
            drop_ci=shift.interval,
            relative_drop=share(lost - gained, right_before),
            unreadable_drop=fsum(outcome.unreadable_drop * cases for outcome, cases in paired) / shift.n,
            right_to_wrong=_whole(lost),
            wrong_to_right=_whole(gained),
            consistency=fsum(outcome.consistent * cases for outcome, cases in paired) / shift.n,
            p_value=shift.p_value,
        )


class OwnContentReach(NamedTuple):
    share: float | None  # Of the questions in which words were edited, those with an own content word among them.
    instruction_only_tasks: tuple[str, ...]  # The tasks in which words were edited, but never such a one.


def own_content_reach(coverage: Sequence[Coverage]) -> OwnContentReach:
    return OwnContentReach(
        share(sum(part.own_content for part in coverage), sum(part.reworded for part in coverage)),
        tuple(part.task for part in coverage if part.reworded and not part.own_content),
    )


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _whole(count: float) -> float:
    """An int where it can be one, so that plain counts are written as such."""
    return int(count) if count.is_integer() else count
