"""bbh-robust run"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import bbh_robust
from bbh_robust.cli.options import given, with_settings
from bbh_robust.cli.output import present, show
from bbh_robust.settings.options import Settings

if TYPE_CHECKING:
    from bbh_robust import Estimate


@with_settings("model", *Settings.model_fields)
def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the calls, tokens and cost. Ask nothing.")] = False,
    **options: Any,
) -> None:
    """Ask a model as written and perturbed, and report the drop.

    \b
    bbh-robust run --perturb dyslexia_word_swap
    bbh-robust run --model openai/gpt-4o-mini --limit 540 --dry-run
    bbh-robust run --model my-model --api-base http://localhost:8000/v1
    """
    if dry_run:
        show("\n\n".join(map(_describe, bbh_robust.estimate(**given(options)))))
    else:
        present(lambda: bbh_robust.run(**given(options)))


def _describe(estimate: "Estimate") -> str:
    from bbh_robust.reporting import printable

    cost = "unknown; give --price IN,OUT"
    if estimate.cost is not None and estimate.most_cost is not None:
        cost = f"about {_dollars(estimate.cost)}; {_dollars(estimate.most_cost)} if every reply reaches the token limit"
    lines = [
        printable(estimate.model),
        f"  Calls   {estimate.calls:,}, with {estimate.stored:,} more already in the store",
        f"  Tokens  about {estimate.prompt_tokens:,} in and {estimate.completion_tokens:,} out",
        f"  Cost    {cost}",
    ]
    judge = [f"  Judge   up to {estimate.judge_calls:,} calls more, not in the cost"] if estimate.judge_calls else []
    return "\n".join(lines + judge)


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"
