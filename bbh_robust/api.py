"""The public functions. The command line is a thin layer over them."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from bbh_robust import benchmarks, reporting
from bbh_robust.analysis import Result
from bbh_robust.asking import Cause
from bbh_robust.asking.backends.function import callers_loop
from bbh_robust.commands.estimate import Estimate, estimate_run
from bbh_robust.commands.evaluation import new_halt
from bbh_robust.commands.explain import DEFAULT_BUDGET, DEFAULT_LIMIT, explain_run
from bbh_robust.commands.gating import build_gate
from bbh_robust.commands.listing import choices
from bbh_robust.commands.outcome import Interrupted, Report, publish, run_of
from bbh_robust.commands.planning import prepare_questions
from bbh_robust.commands.report import report_again, score_replies
from bbh_robust.commands.run import execute
from bbh_robust.core.errors import UsageError
from bbh_robust.core.progress import Progress
from bbh_robust.core.provenance import Explanation
from bbh_robust.core.records import ORIGINAL
from bbh_robust.grading import Attempt, majority
from bbh_robust.reporting import Comparison
from bbh_robust.runs import Run, claim_folder, read_run, replacing, writing_to
from bbh_robust.runs.explanation import read_explanation, write_explanation, write_findings
from bbh_robust.runs.lines import encode, variant_fields
from bbh_robust.settings import Model, Options
from bbh_robust.settings.loading import forget, load_settings
from bbh_robust.suite import Suite
from bbh_robust.suite.prompts import Prompter

# ruff: noqa: F401  # `bbh_robust` hands on the names that are imported here.
RunLike = str | Path | Report


def run(**options: Unpack[Options]) -> Report:
    """Ask the models, grade their replies, and write a run folder."""
    return execute(load_settings(options))


async def run_async(**options: Unpack[Options]) -> Report:
    """`run` without blocking the event loop. An async model is awaited on the caller's loop."""
    settings = load_settings(options)
    halt = new_halt(settings)

    def work(loop: asyncio.AbstractEventLoop) -> Report:
        callers_loop.set(loop)
        return execute(settings, halt)

    try:
        return await asyncio.to_thread(work, asyncio.get_running_loop())
    except asyncio.CancelledError:
        halt.set(Cause.FAULT, "Cancelled.")  # The thread would otherwise go on spending.
        raise


def estimate(**options: Unpack[Options]) -> list[Estimate]:
    """What `run` would take for each model, less what is stored. Calls no model."""
    return estimate_run(load_settings(options))


def perturb(*, output: str | Path | None = None, originals: bool = False, **options: Unpack[Options]) -> Suite:
    """The perturbed questions, with no model. `output` writes them as JSON Lines; `originals` includes those too."""
    settings = load_settings(options)
    questions = prepare_questions(settings, Progress(quiet=settings.quiet))
    variants = [variant for variant in questions.suite.variants if originals or variant.perturbation != ORIGINAL]
    if output is not None:
        prompter = Prompter(questions.prompt)
        with replacing(Path(output).expanduser()) as file:
            for variant in variants:
                fields = variant_fields(variant)
                if settings.prompt:
                    fields["prompt"] = prompter.request(questions.dataset.tasks[variant.case.task], variant).prompt
                file.write(encode(fields))
    return Suite(variants, questions.suite.coverage)


def score(*files: str | Path, **options: Unpack[Options]) -> Report:
    """Grade replies that were made elsewhere, and write a run folder."""
    if not files:
        raise UsageError("name at least one file of replies.")
    return score_replies([Path(file).expanduser() for file in files], load_settings(options))


def load(folder: str | Path) -> Report:
    """Open a run folder as it is. Writes nothing."""
    stored = _open(folder)
    return Report(stored, build_gate(forget(stored.manifest.settings, "baseline")), read_explanation(stored.folder))


def report(*runs: RunLike, **options: Unpack[Options]) -> Report:
    """Write a run's reports again, graded anew if a grading option is given; or merge the folders of its shards."""
    if not runs:
        raise UsageError("name a run folder, or the folders of its shards.")
    return report_again([_open(each) for each in runs], options)


def compare(*runs: RunLike, out: str | Path | None = None) -> Comparison:
    """Rank the models of several runs by sensitivity. With `out`, the comparison is written there too."""
    opened = [_open(each) for each in runs]
    names = [each.folder.resolve().name for each in opened]
    labels = names if len(set(names)) == len(names) else [str(each.folder) for each in opened]
    comparison = reporting.compare(
        [
            (label, each.manifest.info, majority(each.scored.verdicts))
            for label, each in zip(labels, opened, strict=True)
        ]
    )
    if out is not None:
        with claim_folder(Path(out).expanduser(), "") as folder, writing_to(folder):
            reporting.write_comparison(folder, comparison)
    return comparison


def explain(
    run: RunLike,
    *,
    budget: int = DEFAULT_BUDGET,
    export: str | Path | None = None,
    **options: Unpack[Options],
) -> Explanation:
    """Find the smallest edits that flip up to `limit` cases, in at most `budget` new calls."""
    stored = _open(run)
    settings = load_settings(options, forget(stored.manifest.settings, "limit", "max_cost", "no_cache", "baseline"))
    if budget < 1:
        raise UsageError(f"--budget must be at least 1, not {budget}.")
    with claim_folder(stored.folder, ""):
        explanation, halt = explain_run(stored, settings, limit=settings.limit or DEFAULT_LIMIT, budget=budget)
    if halt.cause is Cause.FAULT and all(found.calls == 0 for found in explanation.findings):
        raise UsageError(halt.reason)
    explanation = replace(explanation, partial=halt.summary)
    write_explanation(stored.folder, explanation)
    published = publish(stored, build_gate(settings), explanation)
    if export is not None:
        write_findings(Path(export).expanduser(), explanation)
    if halt.cause is Cause.INTERRUPTED:
        raise Interrupted(published)
    return explanation


def download(dataset: str = "bbh", *, source: str | Path | None = None, quiet: bool = False) -> Path:
    """Fetch a dataset at its pinned commit, from upstream or from a mirror's URL or folder. Returns where it is."""
    return benchmarks.download(dataset, None if source is None else str(source), progress=not quiet)


def _open(run: RunLike) -> Run:
    if not isinstance(run, Report):
        return read_run(Path(run).expanduser())
    return read_run(run.folder) if run_of(run).transcript.stale else run_of(run)
