"""Grading without asking again: stored runs, shards, and replies made elsewhere."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from bbh_robust.analysis import Gate
from bbh_robust.asking import Cause, Halt
from bbh_robust.commands.evaluation import METRIC_SETTINGS, open_session
from bbh_robust.commands.gating import build_gate
from bbh_robust.commands.outcome import Report, publish
from bbh_robust.commands.planning import load_cases
from bbh_robust.commands.run import conclude, now
from bbh_robust.core.errors import UsageError
from bbh_robust.core.provenance import RunInfo
from bbh_robust.runs import Manifest, Run, claim_folder, write_cases, write_manifest
from bbh_robust.runs.explanation import read_explanation, write_explanation
from bbh_robust.runs.reply_files import read_replies
from bbh_robust.runs.shards import merge_cases, merge_manifests
from bbh_robust.settings import Settings
from bbh_robust.settings.loading import forget, given_values, load_settings
from bbh_robust.settings.run import REPORT_SETTINGS, names_in

T = TypeVar("T")
_AS_TOLD = "Reply files record no seed or protection, so the signature has those that `score` was given."
_JUDGE_SERVER = ("judge_api_base", "judge_api_key_env")


def score_replies(paths: Sequence[Path], settings: Settings) -> Report:
    gate = build_gate(settings)
    whole = forget(settings, "task", "exclude_defects", *(() if settings.dataset == "fresh" else ("limit",)))
    with claim_folder(settings.out, "score") as folder:
        replies = read_replies(paths, lambda name: load_cases(name, whole), settings.dataset)
        dataset, exchanges = replies.dataset, replies.exchanges
        answered = {exchange.variant.case.task for exchange in exchanges}
        tasks = {name: task for name, task in dataset.tasks.items() if name in answered}
        with open_session(settings, tasks) as session:
            session.engine.check()
            transcript = write_cases(folder, session.grade(exchanges, len(exchanges)))
            signature = replace(
                session.signature(
                    dataset.name, dataset.revision, replies.prompt, {each.model: {} for each in exchanges}
                ),
                rates=tuple(sorted({each.variant.rate for each in exchanges if each.variant.rate})),
                variants=1 + max(each.variant.number for each in exchanges),
                samples=len({each.sample for each in exchanges}),
            )
            notices, halt = (*dataset.notices, *replies.notices), session.engine.halt
            notices += (_AS_TOLD,) * any(each.variant.edits for each in exchanges)
            info = RunInfo(signature, now(), (), session.judge_usage(), notices, halt.summary, dataset.task_sizes)
        return conclude(Run(folder, Manifest(info, forget(settings, "model"), tasks), transcript), gate, halt)


def report_again(runs: Sequence[Run], options: Mapping[str, Any]) -> Report:
    """One whole run is rewritten where it is, unless `out` is given. Shards are merged into a new folder."""
    sharded = len(runs) > 1 or runs[0].manifest.settings.shard is not None
    manifest = merge_manifests(runs) if sharded else runs[0].manifest
    given = load_settings(options)
    given = forget(given, *given.model_fields_set - set(REPORT_SETTINGS))  # The run's own config may be given again.
    inherited = _inheritance(manifest.settings, given)
    settings = inherited.model_copy(update=given_values(given))
    gate = build_gate(settings)
    out = given.out or (None if sharded else runs[0].folder)
    if sharded and out and any(out.resolve() == run.folder.resolve() for run in runs):
        raise UsageError(f"{out} holds one of the shards. Give the merged run another --out.")
    info = manifest.info
    info = replace(info, signature=replace(info.signature, exclude_defects=settings.exclude_defects))
    manifest = replace(manifest, info=info, settings=settings)
    with claim_folder(out, "merged") as folder:
        if given.model_fields_set & set(names_in("Grading")):
            return _grade_again(runs, manifest, folder, gate)
        explanation = None if sharded else read_explanation(runs[0].folder)
        run = Run(folder, manifest, write_cases(folder, merge_cases(runs)))
        write_manifest(folder, manifest)
        if explanation:
            write_explanation(folder, explanation)
        return publish(run, gate, explanation)


def _inheritance(stored: Settings, given: Settings) -> Settings:
    """What still holds of a run's settings. A baseline is a path on the machine where it ran."""
    dropped = ["baseline", "out", "max_cost", "no_cache", "quiet"]
    if "metric" in given.model_fields_set:
        dropped += [
            name for name, readers in METRIC_SETTINGS.items() if _readers(stored, readers) != _readers(given, readers)
        ]
    if given.judge_model:
        dropped += _JUDGE_SERVER
    return forget(stored, *dropped)


def _readers(settings: Settings, metrics: Sequence[str]) -> list[str]:
    return [metric for metric in metrics if metric in settings.metric]


def _grade_again(runs: Sequence[Run], manifest: Manifest, folder: Path, gate: Gate | None) -> Report:
    info = manifest.info
    with open_session(manifest.settings, manifest.tasks) as session:
        session.engine.check()
        halt = session.engine.halt
        exchanges = (exchange for exchange, _ in merge_cases(runs))
        graded = session.grade(exchanges, sum(len(run.transcript) for run in runs))
        transcript = write_cases(folder, _unless_halted(graded, halt))
        info = replace(
            info,
            signature=replace(info.signature, **session.grading_signature()),
            usage=(*(usage for usage in info.usage if usage.role == "model"), *session.judge_usage()),
        )
    return conclude(Run(folder, replace(manifest, info=info), transcript), gate, halt)


def _unless_halted(graded: Iterable[T], halt: Halt) -> Iterator[T]:
    """A judge that stops must not cost a run the verdicts that it has."""
    yield from graded
    if halt.cause is Cause.INTERRUPTED:
        raise KeyboardInterrupt
    if halt.cause:
        raise UsageError(f"{halt.summary} The run's verdicts are unchanged.")
