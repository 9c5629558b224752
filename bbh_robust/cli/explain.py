"""bbh-robust explain"""

from pathlib import Path
from typing import Annotated, Any

import typer

import bbh_robust
from bbh_robust.cli.options import given, with_settings
from bbh_robust.cli.output import ExitCode, encoding, screen, show, warn
from bbh_robust.settings.options import EXPLAIN_OPTIONS


@with_settings(*EXPLAIN_OPTIONS, config=False, limit="Flipped cases to look into. Default: 20.")
def command(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run folder. Its model and settings are used.")],
    budget: Annotated[int, typer.Option("--budget", metavar="N", help="The most new calls. Default: 1500.")] = 1500,
    export: Annotated[
        str | None, typer.Option("--export", metavar="FILE", help="Write the minimal cases as a JSON Lines dataset.")
    ] = None,
    **options: Any,
) -> None:
    """Find the edits that turned right answers into wrong ones.

    \b
    bbh-robust explain reports/my-run --export regressions.jsonl
    """
    from bbh_robust.reporting import render_explanation

    explanation = bbh_robust.explain(run, budget=budget, export=export, **given(options))
    show(render_explanation(explanation, folder=Path(run).expanduser(), encoding=encoding(), **screen()))
    if explanation.partial:
        warn(f"Incomplete: {explanation.partial}")
        raise typer.Exit(ExitCode.INCOMPLETE)
