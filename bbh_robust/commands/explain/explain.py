"""Picks a run's flipped cases, and leads their inquiries through the engine."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, zip_longest

from bbh_robust.asking import Asker, Cause, Halt
from bbh_robust.commands.evaluation import Session, open_session
from bbh_robust.commands.explain.inquiry import Inquiry
from bbh_robust.core.errors import UsageError
from bbh_robust.core.provenance import Blame, Explanation
from bbh_robust.core.records import ORIGINAL, REPEAT, Exchange, Framing, Verdict
from bbh_robust.grading import majority
from bbh_robust.runs import Run
from bbh_robust.settings import Model, Settings
from bbh_robust.suite.prompts import Prompter
from perturbations import Edit

DEFAULT_LIMIT = 20
DEFAULT_BUDGET = 500
_CALLS_A_CASE = 12


def explain_run(run: Run, settings: Settings, *, limit: int, budget: int) -> tuple[Explanation, Halt]:
    """`budget` counts new calls alone, so the same command goes on where it stopped."""
    flips = _flips(run)
    exchanges = ((run.scored[position], before) for position, before in flips)
    inquiries = (
        Inquiry(flipped, before)
        for flipped, before in exchanges
        if flipped.variant.edits and flipped.variant.framing == Framing()
    )
    chosen = list(islice(inquiries, limit))
    with open_session(settings.model_copy(update={"expected": "gold"}), run.manifest.tasks) as session:
        models = dict.fromkeys(inquiry.model for inquiry in chosen)
        askers = [session.engine.open(_model(title, settings, run)) for title in models]
        session.engine.check()
        with session.progress.bar("Explaining", len(chosen)) as advance:
            for title, asker in zip(models, askers, strict=True):
                own = [inquiry for inquiry in chosen if inquiry.model == title]
                budget -= _Rounds(session, run, asker).lead(own, budget, advance)
                session.engine.release(asker)
    if any(inquiry.trial for inquiry in chosen):
        session.engine.halt.set(Cause.BUDGET, "Stopped at --budget.")
    for inquiry in chosen:
        if inquiry.error:
            session.engine.halt.set(Cause.FAULT, f"A case could not be finished: {inquiry.error}")
    findings = tuple(inquiry.finding() for inquiry in chosen)
    explained = [(inquiry, found.blamed) for inquiry, found in zip(chosen, findings, strict=True) if found.blamed]
    words = _blame(explained, lambda text, edit: text[edit.start : edit.end].strip().lower())
    return Explanation(findings, words, _blame(explained, lambda _, edit: edit.kind), len(flips)), session.engine.halt


class _Rounds:
    """In each round, every open inquiry asks one question."""

    def __init__(self, session: Session, run: Run, asker: Asker) -> None:
        self._session, self._asker, self._tasks = session, asker, run.manifest.tasks
        self._prompter, self._samples = Prompter(run.manifest.info.signature.prompt), session.settings.samples

    def lead(self, inquiries: Sequence[Inquiry], budget: int, advance: Callable[[int], object]) -> int:
        """Returns how many new calls it made."""
        meter, halt = self._asker.meter, self._session.engine.halt
        while not halt.cause and (trials := (budget - meter.calls) // self._samples) > 0:
            # With little left, a few finished inquiries are worth more than many begun.
            turn = [inquiry for inquiry in inquiries if inquiry.trial][: max(1, trials // _CALLS_A_CASE)]
            if not turn:
                break
            for inquiry, verdict in zip(turn, self._try(turn), strict=True):
                if verdict.correct is not None or not halt.cause:
                    inquiry.calls += self._samples
                    inquiry.learn(verdict)
                advance(int(inquiry.trial is None))
        return meter.calls

    def _try(self, inquiries: Sequence[Inquiry]) -> list[Verdict]:
        asked = [
            (inquiry.question(inquiry.trial.edits), inquiry.trial.repeat, sample)
            for inquiry in inquiries
            if inquiry.trial
            for sample in range(self._samples)
        ]
        requests = [
            self._prompter.request(self._tasks[variant.case.task], variant, sample)._replace(
                repeat=repeat, system=self._asker.model.system
            )
            for variant, repeat, sample in asked
        ]
        replies = self._session.engine.ask(self._asker, requests)
        exchanges = (
            Exchange("", variant, reply, sample) for (variant, _, sample), reply in zip(asked, replies, strict=True)
        )
        verdicts = [verdict for _, verdict in self._session.grader.grade(exchanges)]
        return [majority(verdicts[at : at + self._samples])[0] for at in range(0, len(verdicts), self._samples)]


def _flips(run: Run) -> list[tuple[int, str | None]]:
    """Where each right-to-wrong variant is in the transcript, and the answer before. Any first few are a fair mix."""
    positions = {verdict[:6]: position for position, verdict in enumerate(run.scored.verdicts)}
    voted = majority(run.scored.verdicts)
    right = {each[:3]: each.parsed_answer for each in voted if each.perturbation == ORIGINAL and each.correct}
    cells = defaultdict(list)
    for each in voted:
        if each.correct is False and each.perturbation != REPEAT and each[:3] in right:
            cells[each.model, each.perturbation, each.task].append((positions[each[:6]], right[each[:3]]))
    mixed = sorted(cells, key=lambda cell: zlib.crc32(ascii(cell).encode()))
    return [flip for turn in zip_longest(*(cells[cell] for cell in mixed)) for flip in turn if flip]


def _model(title: str, settings: Settings, run: Run) -> Model:
    model = next((model for model in settings.models() if model.title == title), None)
    if model is None or run.manifest.info.signature.prompt == "unknown":
        raise UsageError(f"the replies of {title} were made elsewhere, so it cannot be asked again. Explain a `run`.")
    if title in run.manifest.functions and model.function is None:
        raise UsageError(f"{title} was a Python function. Explain it from Python: explain(folder, model={title})")
    return model


def _blame(
    explained: Iterable[tuple[Inquiry, Sequence[tuple[int, int, str, str]]]], subject: Callable[[str, Edit], str]
) -> tuple[Blame, ...]:
    blamed: Counter[str] = Counter()
    edited: Counter[str] = Counter()
    for inquiry, edits in explained:
        text = inquiry.variant.case.input
        blamed.update(subject(text, Edit(*edit)) for edit in edits)
        edited.update(subject(text, edit) for edit in inquiry.variant.edits)
    ranked = sorted(filter(None, blamed), key=lambda name: (-blamed[name], edited[name], name))
    return tuple(Blame(name, blamed[name], edited[name]) for name in ranked)
