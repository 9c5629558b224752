"""The notices that open a report, and the warnings about numbers that mean little."""

from dataclasses import dataclass

from bbh_robust.analysis.concerns import COARSE_DROP, Concern, FewCases, LostReplies, SuspectRows
from bbh_robust.core.tasks import AnswerKind
from bbh_robust.reporting.decision import stopping_notices
from bbh_robust.reporting.wording import counted, listed, points
from bbh_robust.runs.info import RunInfo

_MORE_CASES = "Raise --limit, or add cases."


@dataclass(frozen=True)
class Caution:
    kind: str
    model: str
    message: str


def notices(info: RunInfo) -> list[str]:
    """What a reader must know before any number."""
    found = [f"Partial run. {info.partial}"] if info.partial else []
    found += data_notices(info)
    if info.signature.expected == "original" and info.spec.questions.has_targets:
        found.append(
            "With --expected original, a perturbed pass rate is agreement with the model's own answer to the "
            "original, right or wrong. Drops and flips are still measured against the targets, but --max-drop "
            "limits the share of answers that changed."
        )
    return found


def data_notices(info: RunInfo) -> list[str]:
    """The notices that are about the questions, and so hold for a comparison too."""
    found = [*info.notices, *stopping_notices(info)]
    if not info.spec.questions.has_targets:
        found.append(
            "These cases have no targets. To pass is to keep the model's own answer to the original, good or bad, "
            "so a drop is the share of answers that changed."
        )
    if AnswerKind.REPLY in info.spec.questions.answer_kinds.values() and info.signature.metrics[0] == "exact":
        found.append("Whole replies are compared word for word. To compare their meaning: --metric embedding or judge.")
    for name, budget in info.spec.questions.search_budgets.items():
        found.append(
            f"Under {name}, each arm met its own worst case: edits that were searched for against it, in at most "
            f"{counted(budget, 'call')} a case. Only a fresh reply to them was scored."
        )
    if info.signature.protect == "none":
        found.append(
            "With --protect none, answers may have changed: an edit can alter what is right, "
            "so part of any drop may not be the model's doing."
        )
    return found


def caution(concern: Concern) -> Caution:
    match concern:
        case SuspectRows():
            message = _suspect_rows(concern)
        case LostReplies():
            message = _lost_replies(concern)
        case FewCases():
            message = _few_cases(concern)
    return Caution(concern.kind, concern.model, message)


def _suspect_rows(concern: SuspectRows) -> str:
    model, first = concern.model, concern.rows[0]
    tasks = listed([row.task for row in concern.rows if row.task])
    places = listed([f"{row.test_type} on {row.task}" if row.task else row.test_type for row in concern.rows])
    match concern.kind:
        case "at_chance" if first.task is None:
            return (
                f"{model} is at chance, as far as {counted(first.n, 'case')} can tell, so a small drop does not "
                "show robustness. Try easier tasks."
            )
        case "at_chance":
            return f"{model} is at chance on {tasks}, so drops there mean little. Choose others with --task."
        case "constant_answer" if first.task is None:
            return f'{model} gives one answer throughout: "{first.constant_answer:.40}".'
        case "constant_answer":
            return f"{model} gives one answer throughout {tasks}, whatever the question."
        case "unreadable_drop":
            return (
                f"The drop of {model} under {places} is made mostly of unreadable or truncated replies, "
                "not of wrong answers. Read some of them before blaming its reasoning."
            )
        case "unstable":
            return (
                f"Asked the same questions again, {model} moved by {points(abs(first.drop or 0))} points, which is "
                "more than noise. It may have changed since the originals were answered: ask again with --no-cache."
            )
        case "unpaired":
            return f"{model} has no originals to pair with {places}, so no drop can be measured there."


def _lost_replies(concern: LostReplies) -> str:
    replies = counted(concern.replies, "reply", "replies")
    if concern.kind == "truncated":
        return (
            f"{replies} of {concern.model} reached the token limit before an answer, and "
            "counted as failed (TRUNCATED). Raise --max-tokens."
        )
    return (
        f"The scores of {concern.model} leave out {replies}, for errors that are not the "
        "model's. The same command tries again."
    )


def _few_cases(concern: FewCases) -> str:
    model, cases, size = concern.model, counted(concern.cases, "case"), f"{concern.pooled_drop * 100:.0f} points"
    if concern.pooled_drop >= 1:
        return f"Too few cases: {cases} could not have detected a drop of any size in {model}. {_MORE_CASES}"
    if concern.pooled_drop > COARSE_DROP:
        return f"Too few cases: {cases} could have detected a drop of about {size} or more in {model}. {_MORE_CASES}"
    within = "no drop at all" if concern.task_drop >= 1 else f"only a drop of {concern.task_drop * 100:.0f} points"
    return f"Too few cases a task: within one, this run could have detected {within} in {model}. {_MORE_CASES}"
