"""bbh-robust score"""

from typing import Annotated, Any

import typer

import bbh_robust
from bbh_robust.cli.options import given, with_settings
from bbh_robust.cli.output import Verbose, present
from bbh_robust.settings.options import SCORE_OPTIONS


@with_settings(*SCORE_OPTIONS, limit="For --dataset fresh: the --limit that made the questions.")
def command(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Our JSON Lines, or replies from lm-eval, Inspect, an OpenAI batch or Codex.",
        ),
    ],
    verbose: Verbose = False,
    **options: Any,
) -> None:
    """Grade replies that were made elsewhere.

    \b
    bbh-robust score replies.jsonl
    bbh-robust score code-davinci-002-cot --extractor paper
    """
    present(lambda: bbh_robust.score(*files, **given(options)), verbose=verbose)
