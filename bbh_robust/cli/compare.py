"""bbh-robust compare"""

from typing import Annotated

import typer

import bbh_robust
from bbh_robust.cli.options import Export
from bbh_robust.cli.output import Verbose, present_comparison, warn


def command(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[str | None, typer.Option("--out", metavar="FOLDER", help="Write the comparison here too.")] = None,
    reference: Annotated[
        str | None, typer.Option("--reference", metavar="ARM", help="The arm to set the others against.")
    ] = None,
    export: Export = None,
    verbose: Verbose = False,
) -> None:
    """Rank the models or prompts of several runs on messy input.

    \b
    bbh-robust compare reports/old reports/new --out reports/old-vs-new
    bbh-robust compare reports/old reports/new --export figure.pdf
    """
    comparison = bbh_robust.compare(*runs, out=out, reference=reference, export=export)
    present_comparison(comparison, out, verbose=verbose)
    for file in export or ():
        warn(f"Wrote {file}")
