"""Turns exchanges into verdicts."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from types import MappingProxyType

from bbh_robust.core.records import ORIGINAL, Exchange, Failure, Verdict
from bbh_robust.core.tasks import Task
from bbh_robust.grading.attempt import Attempt, Fault, Outcome, Scorer
from bbh_robust.grading.exact import as_in_original, as_in_variant, is_format_miss, normalise
from bbh_robust.grading.extraction import EXTRACTORS
from bbh_robust.grading.judge import AskJudge
from bbh_robust.grading.metrics import EXACT, build_scorers
from bbh_robust.grading.voting import winner
from bbh_robust.settings.options import GradingOptions

_BATCH = 512  # Enough to keep a judge's connections busy, and little to hold in memory.
_NO_ORIGINAL = "there is no reply to the original question to compare with"


@dataclass(slots=True)
class _Sheet:
    """An exchange on its way to a verdict."""

    exchange: Exchange
    task: Task
    chance: float
    expected: str | None
    answer: str | None = None
    stated: str | None = None  # What the reply offered, where that was not an answer of the task's kind.
    choice: str | None = None
    fault: Fault | None = None


class Grader:
    """Grades replies. Bad options are refused on construction, so before any reply is paid for."""

    def __init__(
        self,
        options: GradingOptions,
        tasks: Mapping[str, Task],
        ask_judge: AskJudge | None = None,
        ready: Sequence[Scorer] = (),
    ) -> None:
        self._tasks = tasks
        self._extract = EXTRACTORS[options.extractor]
        self._follows_original = options.expected == "original"
        asked = build_scorers(options, ask_judge, ready)
        self.metric_labels = tuple(scorer.label for scorer in asked)
        self._scorers = asked if EXACT in asked else [*asked, EXACT]
        self._shared_metrics: dict[tuple[bool | None, ...], Mapping[str, bool | None]] = {}

    def grade(self, exchanges: Iterable[Exchange]) -> Iterator[tuple[Exchange, Verdict]]:
        """Each exchange with its verdict, in order. A model's exchanges for one case must arrive together."""
        sheets: Iterator[_Sheet] = map(self._read, exchanges)
        if self._follows_original:
            sheets = _expect_original_answers(sheets)
        while batch := list(islice(sheets, _BATCH)):
            expected = [sheet.expected for sheet in batch]
            by_scorer = [_score(scorer, batch, expected) for scorer in self._scorers]
            correct = self._against_targets(batch, by_scorer[0])
            for sheet, is_correct, outcomes in zip(batch, correct, zip(*by_scorer, strict=True), strict=True):
                yield sheet.exchange, self._verdict(sheet, outcomes, is_correct)

    def _read(self, exchange: Exchange) -> _Sheet:
        variant, reply = exchange.variant, exchange.reply
        task = self._tasks[variant.case.task]
        sheet = _Sheet(exchange, task, task.chance(variant.input), variant.target)
        if reply.fault is not None:
            sheet.fault = Fault(reply.fault, reply.error or "")
            return sheet
        try:
            sheet.answer, sheet.stated = self._extract(reply.text, task, variant.input, reply.truncated)
            if sheet.answer is not None:
                sheet.choice = sys.intern(normalise(as_in_original(sheet.answer, variant, task), task))
        except Exception as error:
            sheet.fault = Fault.from_exception("reading the answer", error)
        return sheet

    def _against_targets(self, batch: Sequence[_Sheet], outcomes: list[Outcome]) -> list[Outcome]:
        """The first metric's outcomes, scored anew where something other than the target was expected."""
        if not self._follows_original:
            return outcomes
        targets = [sheet.exchange.variant.target for sheet in batch]
        others = [None if sheet.expected == target else target for sheet, target in zip(batch, targets, strict=True)]
        rescored = _score(self._scorers[0], batch, others)
        return [old if other is None else new for old, other, new in zip(outcomes, others, rescored, strict=True)]

    def _verdict(self, sheet: _Sheet, outcomes: tuple[Outcome, ...], correct: Outcome) -> Verdict:
        variant = sheet.exchange.variant
        faults = [outcome for outcome in (*outcomes, correct) if isinstance(outcome, Fault)]
        results = tuple(None if isinstance(outcome, Fault) else outcome for outcome in outcomes) if faults else outcomes
        metrics = self._shared(results)  # type: ignore[arg-type]  # With no faults, all outcomes are bools.
        passed = metrics[self._scorers[0].name]
        answer, choice = sheet.answer, sheet.choice
        if passed and answer is None and sheet.expected is not None:  # A distance took it for a misspelling.
            answer, choice = sheet.stated, normalise(as_in_original(sheet.expected, variant, sheet.task), sheet.task)
        return Verdict(
            sheet.exchange.model,
            variant.case.task,
            variant.case.index,
            variant.perturbation,
            variant.rate,
            variant.number,
            sheet.exchange.sample,
            answer and sys.intern(answer),
            choice,
            sheet.expected,
            passed,
            None if passed is None or isinstance(correct, Fault) else correct,
            _failure(sheet, outcomes[0]),
            metrics,
            sheet.chance,
            metrics["exact"] is False and is_format_miss(sheet.answer, sheet.expected, sheet.task),
            (faults[0].note or None) if faults else None,
        )

    def _shared(self, results: tuple[bool | None, ...]) -> Mapping[str, bool | None]:
        """One read-only mapping for all verdicts with these results, since a whole run's verdicts stay in memory."""
        if results not in self._shared_metrics:
            names = (scorer.name for scorer in self._scorers)
            self._shared_metrics[results] = MappingProxyType(dict(zip(names, results, strict=True)))
        return self._shared_metrics[results]


def _score(scorer: Scorer, batch: Sequence[_Sheet], expected: Sequence[str | None]) -> list[Outcome]:
    """A missing answer fails under every metric, and so does any answer where none is expected."""
    outcomes: list[Outcome] = [sheet.fault or False for sheet in batch]
    attempts: dict[int, Attempt] = {}
    for position, (sheet, wanted) in enumerate(zip(batch, expected, strict=True)):
        answer = sheet.stated if sheet.answer is None and scorer.reads_misspellings else sheet.answer
        if answer is not None and wanted is not None and sheet.fault is None:
            variant, reply = sheet.exchange.variant, sheet.exchange.reply
            attempts[position] = Attempt(answer, wanted, variant.input, reply.text, sheet.task)
    if attempts:
        for position, outcome in zip(attempts, scorer.score(list(attempts.values())), strict=True):
            outcomes[position] = outcome
    return outcomes


def _failure(sheet: _Sheet, outcome: Outcome) -> Failure | None:
    if isinstance(outcome, Fault):
        return outcome.failure
    if outcome:
        return None
    if sheet.answer is not None:
        return Failure.WRONG_ANSWER
    if sheet.exchange.reply.truncated:
        return Failure.TRUNCATED
    return Failure.INVALID_ANSWER if sheet.exchange.reply.text.strip() else Failure.NO_ANSWER


def _expect_original_answers(sheets: Iterable[_Sheet]) -> Iterator[_Sheet]:
    """Make each variant expect the model's own answer to the original. Several samples are put to the vote."""
    for _, group in groupby(sheets, lambda sheet: (sheet.exchange.model, sheet.exchange.variant.case)):
        case = list(group)
        originals = [sheet for sheet in case if sheet.exchange.variant.perturbation == ORIGINAL]
        answered = sorted((sheet for sheet in originals if sheet.fault is None), key=lambda s: s.exchange.sample)
        answer = answered[winner([sheet.choice for sheet in answered])].answer if answered else None
        tag = next((sheet.fault.failure for sheet in originals if sheet.fault), Failure.HARNESS_ERROR)
        for sheet in case:
            if sheet.exchange.variant.perturbation != ORIGINAL:
                sheet.expected = answer and as_in_variant(answer, sheet.exchange.variant, sheet.task)
                if not answered:
                    sheet.fault = sheet.fault or Fault(tag, _NO_ORIGINAL)
        yield from case
