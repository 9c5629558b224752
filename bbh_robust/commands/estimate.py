"""`run --dry-run`: what a run would take, without asking any model."""

from dataclasses import dataclass
from itertools import islice

from bbh_robust.asking.admission import CHARACTERS_A_TOKEN
from bbh_robust.asking.asker import Asker
from bbh_robust.asking.job import Job
from bbh_robust.commands.evaluation import open_evaluator
from bbh_robust.commands.planning import plan_run
from bbh_robust.settings.options import Settings
from bbh_robust.settings.spec import Arm

_TYPICAL_REPLY_TOKENS = {"zero-shot-cot": 300, "cot": 300, "zero-shot": 10, "direct": 10}
_STORED_REPLIES_TO_MEASURE = 1000


@dataclass(frozen=True)
class Estimate:
    """What remains to be asked of one arm. Costs are US dollars, and None where the price is unknown."""

    model: str
    calls: int
    stored: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    most_cost: float | None  # If every reply reaches the token limit.
    judge_calls: int  # At most. They are not in the costs.


def estimate(settings: Settings) -> list[Estimate]:
    plan = plan_run(settings)
    arms, judged = plan.spec.arms, plan.spec.grading.judge is not None
    with open_evaluator(plan.spec, plan.execution, plan.dataset.tasks) as evaluator:
        work = evaluator.plan(plan.suite.variants, arms)
        return [_estimate(arm, asker, job, judged=judged) for arm, (asker, job) in zip(arms, work, strict=True)]


def _estimate(arm: Arm, asker: Asker, job: Job, *, judged: bool) -> Estimate:
    backend, calls = asker.backend, len(job.missing)
    typical = _stored_mean(asker, job) or _TYPICAL_REPLY_TOKENS[arm.prompt]
    characters = likely = most = 0.0
    for request in map(job.request_at, job.missing):
        characters += len(request.as_text())
        likely += min(typical, backend.most_tokens(request))
        most += backend.most_tokens(request)
    tokens, price = characters / CHARACTERS_A_TOKEN, backend.price
    cost, most_cost = (price.of(tokens, replied) if price else None for replied in (likely, most))
    judge_calls = calls + job.stored if judged else 0
    return Estimate(arm.label, calls, job.stored, round(tokens), round(likely), cost, most_cost, judge_calls)


def _stored_mean(asker: Asker, job: Job) -> float | None:
    replies = filter(None, map(asker.reply, job.keys))
    counts = [
        reply.completion_tokens for reply in islice(replies, _STORED_REPLIES_TO_MEASURE) if reply.completion_tokens
    ]
    return sum(counts) / len(counts) if counts else None
