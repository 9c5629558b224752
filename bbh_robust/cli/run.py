"""bbh-robust run"""

from typing import Annotated, Any

import typer

import bbh_robust
from bbh_robust.cli.options import given, with_settings
from bbh_robust.cli.output import Verbose, present, screen, show
from bbh_robust.settings.options import Settings


@with_settings("model", *Settings.model_fields)
def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the calls, tokens and cost. Ask nothing.")] = False,
    verbose: Verbose = False,
    **options: Any,
) -> None:
    """Ask a model as written and perturbed, and report the drop.

    \b
    bbh-robust run --perturb dyslexia_word_swap
    bbh-robust run --model openai/gpt-4o-mini --limit 540 --dry-run
    bbh-robust run --model my-model --api-base http://localhost:8000/v1
    """
    if dry_run:
        from bbh_robust.reporting.forecast import render_forecast

        show(render_forecast(bbh_robust.estimate(**given(options)), **screen()))
    else:
        present(lambda: bbh_robust.run(**given(options)), verbose=verbose)
