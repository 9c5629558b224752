"""What a run would take, without asking any model."""

from dataclasses import dataclass
from itertools import islice

from bbh_robust.asking import Asker, Job
from bbh_robust.asking.admission import CHARACTERS_A_TOKEN
from bbh_robust.commands.evaluation import open_session
from bbh_robust.commands.run import plan, settle
from bbh_robust.core.progress import Progress
from bbh_robust.settings import Settings

_TYPICAL_REPLY_TOKENS = {"zero-shot-cot": 300, "cot": 300, "zero-shot": 10, "direct": 10}
_STORED_REPLIES_TO_MEASURE = 1000


@dataclass(frozen=True)
class Estimate:
    """For one model, less what is stored. Costs are US dollars, and None where the price is unknown."""

    model: str
    calls: int
    stored: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    most_cost: float | None  # If every reply reaches the token limit.
    judge_calls: int  # At most. They are not in the costs.


def estimate_run(settings: Settings) -> list[Estimate]:
    settings, questions = settle(settings, Progress(quiet=settings.quiet))
    with open_session(settings, questions.dataset.tasks) as session:
        judged = session.judge is not None
        return [_estimate(asker, job, questions.prompt, judged=judged) for asker, job in plan(session, questions)]


def _estimate(asker: Asker, job: Job, prompt: str, *, judged: bool) -> Estimate:
    backend = asker.backend
    typical = _stored_mean(asker, job) or _TYPICAL_REPLY_TOKENS[prompt]
    characters = likely = most = 0.0
    for request in map(job.request_at, job.missing):
        characters += len(request.prompt) + len(asker.model.system or "")
        likely += min(typical, backend.most_tokens(request))
        most += backend.most_tokens(request)
    tokens, price, distinct = characters / CHARACTERS_A_TOKEN, backend.price, len(job.missing) + job.stored
    cost, most_cost = (price.of(tokens, replied) if price else None for replied in (likely, most))
    calls = len(job.missing)
    return Estimate(
        asker.model.title, calls, job.stored, round(tokens), round(likely), cost, most_cost, distinct * judged
    )


def _stored_mean(asker: Asker, job: Job) -> float | None:
    replies = filter(None, map(asker.reply, job.keys))
    counts = [
        reply.completion_tokens for reply in islice(replies, _STORED_REPLIES_TO_MEASURE) if reply.completion_tokens
    ]
    return sum(counts) / len(counts) if counts else None
