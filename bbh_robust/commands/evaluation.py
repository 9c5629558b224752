"""The engine and the grader, set up from settings. Running, grading again and explaining all start here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from bbh_robust.asking import Asker, Engine, Halt
from bbh_robust.core.progress import Progress
from bbh_robust.core.provenance import Signature, Usage
from bbh_robust.core.records import Exchange, Reply, Request, Verdict
from bbh_robust.core.tasks import Task
from bbh_robust.core.textfiles import read_text
from bbh_robust.core.version import __version__
from bbh_robust.grading import Grader, GradingOptions, answer_is_complete
from bbh_robust.grading.judge import read_verdict
from bbh_robust.settings import Settings
from bbh_robust.suite import DEFAULT_RATE

METRIC_SETTINGS = {  # And the metrics that read them.
    "distance": ("string", "embedding"),
    "threshold": ("string", "embedding"),
    "embedding_model": ("embedding",),
    "judge_model": ("judge",),
    "judge_prompt": ("judge",),
}
_SLOW_METRICS = ("judge", "embedding")


class Session:
    def __init__(self, settings: Settings, tasks: Mapping[str, Task], engine: Engine) -> None:
        self.settings, self.engine = settings, engine
        self.progress = Progress(quiet=settings.quiet)
        judge = settings.judge() if "judge" in settings.metric else None
        self.judge: Asker | None = engine.open(judge) if judge else None
        options = GradingOptions(
            metrics=settings.metric,
            extractor=settings.extractor,
            expected=settings.expected,
            distance=settings.distance,
            threshold=settings.threshold,
            embedding_model=settings.embedding_model,
            judge_prompt=read_text(settings.judge_prompt) if settings.judge_prompt and judge else None,
        )
        self.grader = Grader(options, tasks, self._ask_judge if judge else None)
        for name, metrics in METRIC_SETTINGS.items():
            if getattr(settings, name) not in (None, ()) and not any(metric in settings.metric for metric in metrics):
                self.progress.say(f"--{name.replace('_', '-')} does nothing without --metric {' or '.join(metrics)}.")

    def grade(self, exchanges: Iterable[Exchange], count: int) -> Iterator[tuple[Exchange, Verdict]]:
        slow = any(metric in _SLOW_METRICS for metric in self.settings.metric)
        with self.progress.bar("Grading", count if slow else 0) as advance:
            for graded in self.grader.grade(exchanges):
                advance()
                yield graded

    def judge_usage(self) -> tuple[Usage, ...]:
        return (self.judge.meter.usage(self.judge.model.title, "judge"),) if self.judge else ()

    def grading_signature(self) -> dict[str, Any]:
        labels = self.grader.metric_labels
        if self.judge:
            named = f"judge({self.judge.model.title}"
            labels = tuple(
                f"{named})" if text == "judge" else text.replace("judge(", f"{named}, ", 1) for text in labels
            )
        return {"extractor": self.settings.extractor, "metrics": labels, "expected": self.settings.expected}

    def signature(
        self, dataset: str, revision: str, prompt: str, decoding: Mapping[str, Mapping[str, Any]]
    ) -> Signature:
        settings = self.settings
        return Signature(
            version=__version__,
            dataset=dataset,
            revision=revision,
            prompt=prompt,
            decoding=decoding,
            seed=settings.seed,
            rates=tuple(dict.fromkeys(settings.rate)) or (DEFAULT_RATE,),
            protect=settings.protect,
            variants=settings.variants,
            samples=settings.samples,
            exclude_defects=settings.exclude_defects,
            **self.grading_signature(),
        )

    def _ask_judge(self, requests: Sequence[Request]) -> list[Reply]:
        assert self.judge
        self.judge.retire_unusable(requests, lambda reply: isinstance(read_verdict(reply), bool))
        return self.engine.ask(self.judge, requests)


def new_halt(settings: Settings) -> Halt:
    return Halt(quiet=settings.quiet, no_cache=settings.no_cache)


@contextmanager
def open_session(settings: Settings, tasks: Mapping[str, Task], halt: Halt | None = None) -> Iterator[Session]:
    with Engine(
        halt or new_halt(settings),
        max_cost=settings.max_cost,
        no_cache=settings.no_cache,
        is_complete=answer_is_complete,
    ) as engine:
        yield Session(settings, tasks, engine)
