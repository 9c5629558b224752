"""Wires the stages together: questions -> replies -> verdicts -> a run folder."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bbh_robust.analysis import Gate
from bbh_robust.asking import Asker, Cause, Halt, Job
from bbh_robust.commands.evaluation import Session, new_halt, open_session
from bbh_robust.commands.gating import build_gate
from bbh_robust.commands.outcome import Interrupted, Report, publish
from bbh_robust.commands.planning import Questions, prepare_questions
from bbh_robust.core.errors import UsageError
from bbh_robust.core.progress import Progress
from bbh_robust.core.provenance import RunInfo
from bbh_robust.core.records import Exchange, Request
from bbh_robust.reporting import require_comparable
from bbh_robust.runs import Manifest, Run, claim_folder, write_cases, write_manifest
from bbh_robust.runs.explanation import forget_explanation
from bbh_robust.runs.manifest import MANIFEST, read_manifest
from bbh_robust.settings import Model, Settings
from bbh_robust.settings.run import DEFAULT_MODEL, DEFAULT_SAMPLE
from bbh_robust.suite.prompts import Prompter

Work = Sequence[tuple[Asker, Job]]


def execute(settings: Settings, halt: Halt | None = None) -> Report:
    halt = halt or new_halt(settings)
    with claim_folder(settings.out, settings.models()[0].title) as folder:
        _refuse_another_shards_folder(folder, settings)
        gate = build_gate(settings)
        return conclude(_ask_and_grade(settings, folder, gate, halt), gate, halt)


def _ask_and_grade(settings: Settings, folder: Path, gate: Gate | None, halt: Halt) -> Run:
    """The questions are let go when this returns, so that the reports are made in their room."""
    settings, questions = settle(settings, Progress(quiet=settings.quiet))
    with open_session(settings, questions.dataset.tasks, halt) as session:
        work = plan(session, questions)
        session.engine.check()
        if gate and gate.baseline:
            require_comparable([gate.baseline[0].signature, _info(session, questions, work).signature])
        _ask(session, work)
        _refuse_to_report_nothing(halt, work)
        size = sum(len(job.keys) for _, job in work)
        transcript = write_cases(folder, session.grade(_exchanges(questions, settings.samples, work), size))
        if len(transcript) < size:
            halt.set(Cause.FAULT, "Another run, with --no-cache, retired some of the stored replies.")
        return Run(folder, Manifest(_info(session, questions, work), settings, questions.dataset.tasks), transcript)


def conclude(run: Run, gate: Gate | None, halt: Halt) -> Report:
    write_manifest(run.folder, run.manifest)
    forget_explanation(run.folder)
    report = publish(run, gate)
    if halt.cause is Cause.INTERRUPTED:
        raise Interrupted(report)
    return report


def settle(settings: Settings, progress: Progress) -> tuple[Settings, Questions]:
    """The questions, and the settings with the defaults filled in that a later release might choose otherwise."""
    if not settings.model:
        settings = settings.model_copy(update={"limit": settings.limit or DEFAULT_SAMPLE})
        progress.say(f"No --model: trying {DEFAULT_MODEL} on this machine, on at most {settings.limit:,} cases.")
    questions = prepare_questions(settings, progress)
    chosen = {"model": settings.model or (Model(name=DEFAULT_MODEL),), "prompt": questions.prompt}
    return settings.model_copy(update=chosen), questions


def plan(session: Session, questions: Questions) -> Work:
    """Requests stay in the suite's order: a task's share a prefix, and a case's make whole pairs."""
    samples = session.settings.samples
    askers = [session.engine.open(model) for model in session.settings.models()]
    size = len(questions.suite.variants) * samples
    return [(asker, asker.plan(size, _request_maker(questions, samples, asker.model.system))) for asker in askers]


def _request_maker(questions: Questions, samples: int, system: str | None) -> Callable[[int], Request]:
    prompter, tasks, variants = Prompter(questions.prompt), questions.dataset.tasks, questions.suite.variants

    def request_at(position: int) -> Request:
        variant = variants[position // samples]
        return prompter.request(tasks[variant.case.task], variant, position % samples)._replace(system=system)

    return request_at


def _ask(session: Session, work: Work) -> None:
    engine, progress = session.engine, session.progress
    for asker, job in work:
        progress.say(f"{asker.model.title}: {len(job.missing):,} to ask, {job.stored:,} from the store.")
    for asker, job in work[1:]:  # One call each, so that a wrong key is not found hours into the run.
        if job.missing and not asker.model.is_local:
            engine.complete(asker, replace(job, missing=deque([job.missing.popleft()])))
    for asker, job in work:
        with progress.bar(asker.model.title, 0 if engine.halt.cause else len(job.missing)) as advance:
            engine.complete(asker, job, advance)
        engine.release(asker)


def _refuse_to_report_nothing(halt: Halt, work: Work) -> None:
    if halt.cause is Cause.FAULT and not any(asker.has_any(job) for asker, job in work):
        raise UsageError(halt.reason)


def _exchanges(questions: Questions, samples: int, work: Work) -> Iterator[Exchange]:
    for asker, job in work:
        title = asker.model.title
        for position, key in enumerate(job.keys):
            if reply := asker.reply(key):
                yield Exchange(title, questions.suite.variants[position // samples], reply, position % samples)


def _info(session: Session, questions: Questions, work: Work) -> RunInfo:
    dataset = questions.dataset
    decoding = {asker.model.title: asker.meter.decoding() for asker, _ in work}
    return RunInfo(
        session.signature(dataset.name, dataset.revision, questions.prompt, decoding),
        now(),
        questions.suite.coverage,
        (*(asker.meter.usage(asker.model.title) for asker, _ in work), *session.judge_usage()),
        dataset.notices,
        session.engine.halt.summary,
        dataset.task_sizes,
    )


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _refuse_another_shards_folder(folder: Path, settings: Settings) -> None:
    if settings.shard and (folder / MANIFEST).exists():
        held = read_manifest(folder).settings.shard
        if held not in (None, settings.shard):
            raise UsageError(f"{folder} holds shard {held}. Give each shard an --out of its own.")
