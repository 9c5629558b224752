"""The one operation that asks and grades: evaluate these variants on these arms, and give me verdicts.

A plain run calls it once, over the whole suite. `explain` calls it in a loop.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from bbh_robust.asking.asker import Asker
from bbh_robust.asking.engine import Engine, Work
from bbh_robust.asking.halt import Halt
from bbh_robust.asking.idle_options import idle_options
from bbh_robust.asking.job import Job
from bbh_robust.asking.meter import Meter
from bbh_robust.commands.follow_ups import STAND_IN, FollowUps
from bbh_robust.core.errors import UsageError
from bbh_robust.core.progress import Progress, warn
from bbh_robust.core.provenance import Usage
from bbh_robust.core.records import Exchange, Reply, Request, Variant, Verdict
from bbh_robust.core.tasks import Task
from bbh_robust.grading.attempt import Scorer
from bbh_robust.grading.grader import Grader
from bbh_robust.grading.judge import read_verdict
from bbh_robust.settings.model import Model
from bbh_robust.settings.options import Execution
from bbh_robust.settings.resolving import warn_of_idle_metric_options
from bbh_robust.settings.spec import Arm, RunSpec
from bbh_robust.suite.prompts import Prompter

Graded = tuple[Exchange, Verdict]

_FIRST_ROUND = 32  # Variants whose first turns come before any second turn. Each round doubles the number asked.
_SLOW_METRICS = ("judge", "embedding")


class Evaluator:
    def __init__(
        self, spec: RunSpec, tasks: Mapping[str, Task], engine: Engine, progress: Progress, ready: Sequence[Scorer] = ()
    ) -> None:
        """`ready` holds metrics that are already set up, to be used in place of those of the same names."""
        warn_of_idle_metric_options(spec.grading)
        self.engine, self.progress, self._tasks = engine, progress, tasks
        self.meters: dict[str, Meter] = defaultdict(Meter)  # By arm.
        self.has_replies = False  # Whether any arm has a reply to any variant that was evaluated.
        judge = None if any(scorer.name == "judge" for scorer in ready) else spec.grading.judge
        self.notices: list[str] = []  # What reports should say about the models' options.
        self._judge, self._judge_meter = self._open_judge(judge) if judge else None, Meter()
        self._grader = Grader(spec.grading, tasks, self._ask_judge if judge else None, ready)
        deciding, *others = self._grader.metric_labels
        self.spec = spec.replace(grading=spec.grading.replace(deciding_label=deciding, other_labels=tuple(others)))

    def evaluate(
        self, variants: Sequence[Variant], arms: Sequence[Arm], *, show_progress: bool = False
    ) -> Iterator[Graded]:
        """Asks whatever is not in the store, case by case across the arms. Then grades as a stream, arm by arm.

        If the run has to stop, the variants that were not asked are left out, and `engine.halt` says why.
        """
        progress = self.progress if show_progress else Progress(quiet=True)
        work = self.plan(variants, arms)
        self.engine.check()
        calls = 0
        for arm, (_, job), (_, later) in zip(arms, work, self.forecast_follow_ups(variants, arms, work), strict=True):
            missing = len(job.missing) + len(later.missing)
            progress.say(f"{arm.label}: {missing:,} to ask, {job.stored + later.stored:,} from the store.")
            calls += missing
        title = arms[0].label if len(arms) == 1 else "Asking"
        with progress.bar(title, calls) as advance:
            self._ask(variants, arms, work, advance)
        self.has_replies |= any(job.stored or job.meter.paid for _, job in work)
        size = sum(len(job.keys) for _, job in work)
        return self.grade(self._exchanges(variants, arms, work), size if show_progress else 0)

    def plan(self, variants: Sequence[Variant], arms: Sequence[Arm]) -> Work:
        """What each arm would have to be asked. This calls no model."""
        planned: set[bytes] = set()
        work = []
        for arm in arms:
            asker, size = self.open(arm), len(variants) * arm.samples
            work.append((asker, asker.plan(size, self._request_maker(variants, arm), self.meters[arm.label], planned)))
        return work

    def forecast_follow_ups(self, variants: Sequence[Variant], arms: Sequence[Arm], work: Work) -> Work:
        """The second turns that would follow this work. They can be counted and priced, but not sent."""
        return self._plan_follow_ups(variants, arms, work, range(len(variants)), STAND_IN)

    def grade(self, exchanges: Iterable[Exchange], count: int) -> Iterator[Graded]:
        """Grades replies that are at hand. `count` is their number, for a progress bar."""
        self.engine.check()
        slow = any(metric in _SLOW_METRICS for metric in self.spec.grading.metric)
        with self.progress.bar("Grading", count if slow else 0) as advance:
            for graded in self._grader.grade(exchanges):
                advance()
                yield graded

    def open(self, arm: Arm) -> Asker:
        generates = not arm.ranks or any(task.is_open for task in self._tasks.values())
        return self._open(arm.model, ranks=arm.ranks, generates=generates, sampled=arm.samples > 1)

    def judge_usage(self) -> tuple[Usage, ...]:
        return (self._judge_meter.usage(self._judge.model.title, "judge"),) if self._judge else ()

    def _open_judge(self, judge: Model) -> Asker:
        ranks = judge.scoring == "likelihood"
        return self._open(judge.replace(scoring=None), ranks=ranks, generates=not ranks)

    def _open(self, model: Model, *, ranks: bool, generates: bool, sampled: bool = False) -> Asker:
        asker = self.engine.open(model)
        if ranks and "scoring" not in asker.backend.options:
            raise UsageError(
                f"{model.title} gives no likelihoods. --scoring likelihood needs an hf: model, or an --api-base "
                "server that returns log-probabilities. For this model, use --scoring generate."
            )
        notice = idle_options(model, asker.backend, sampled=sampled, generates=generates)
        if notice and notice not in self.notices:
            self.notices.append(notice)
            warn(notice)
        return asker

    def _ask(self, variants: Sequence[Variant], arms: Sequence[Arm], work: Work, advance: Callable[[], object]) -> None:
        """With follow-ups it goes in rounds, first turns and then second, so that a run that stops has both."""
        if all(variant.follow_up is None for variant in variants):
            self.engine.complete(work, advance)
            return
        start, end = 0, _FIRST_ROUND
        while start < len(variants) and not self.engine.halt.cause:
            first_turns = [
                (asker, job.take(before=end * arm.samples)) for arm, (asker, job) in zip(arms, work, strict=True)
            ]
            self.engine.complete(first_turns, advance)
            among = range(start, min(end, len(variants)))
            self.engine.complete(self._plan_follow_ups(variants, arms, work, among), advance)
            start, end = end, 2 * end

    def _plan_follow_ups(
        self, variants: Sequence[Variant], arms: Sequence[Arm], work: Work, among: range, stand_in: str | None = None
    ) -> Work:
        planned: set[bytes] = set()
        return [
            (asker, self._follow_ups(variants, arm, asker, job).plan(among, planned, stand_in))
            for arm, (asker, job) in zip(arms, work, strict=True)
        ]

    def _follow_ups(self, variants: Sequence[Variant], arm: Arm, asker: Asker, first_turns: Job) -> FollowUps:
        return FollowUps(variants, self._tasks, _prompter(arm), arm.samples, asker, first_turns)

    def _request_maker(self, variants: Sequence[Variant], arm: Arm) -> Callable[[int], Request]:
        """Requests keep the order of the variants, so that those which share a prefix are sent together."""
        prompter, samples = _prompter(arm), arm.samples

        def request_at(position: int) -> Request:
            variant = variants[position // samples]
            return prompter.request(self._tasks[variant.case.task], variant, position % samples)

        return request_at

    def _exchanges(self, variants: Sequence[Variant], arms: Sequence[Arm], work: Work) -> Iterator[Exchange]:
        """Reads the replies back from the store, and counts each towards its arm's usage."""
        for arm, (asker, job) in zip(arms, work, strict=True):
            follow_ups = self._follow_ups(variants, arm, asker, job)
            for position, key in enumerate(job.keys):
                variant, reply, first_reply = variants[position // arm.samples], asker.reply(key), None
                if reply and variant.follow_up is not None and (second := follow_ups.second_turn(position)):
                    job.meter.count_once(key, reply)
                    first_reply, key, reply = reply.text, second, asker.reply(second)
                if reply:
                    job.meter.count(key, reply)
                    yield Exchange(arm.label, variant, reply, position % arm.samples, first_reply)

    def _ask_judge(self, requests: Sequence[Request]) -> list[Reply]:
        assert self._judge
        self._judge.retire_unusable(requests, lambda reply: isinstance(read_verdict(reply), bool), self._judge_meter)
        return self.engine.ask(self._judge, requests, self._judge_meter)


def _prompter(arm: Arm) -> Prompter:
    return Prompter(arm.prompt, arm.system, ranks=arm.ranks)


@contextmanager
def open_evaluator(
    spec: RunSpec,
    execution: Execution,
    tasks: Mapping[str, Task],
    *,
    halt: Halt | None = None,
    ready: Sequence[Scorer] = (),
) -> Iterator[Evaluator]:
    with Engine(execution, halt or Halt(execution)) as engine:
        yield Evaluator(spec, tasks, engine, Progress(quiet=execution.quiet), ready)
