"""bbh-robust report"""

from typing import Annotated, Any

import typer

import bbh_robust
from bbh_robust.cli.options import given, with_settings
from bbh_robust.cli.output import Verbose, present, show
from bbh_robust.settings.options import REPORT_OPTIONS


@with_settings(*REPORT_OPTIONS, out="Where to write. Default: the run's own folder; for shards, a new one.")
def command(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="A run folder, or the folders of its shards.")],
    disagreements: Annotated[
        bool, typer.Option("--disagreements", help="List the replies on which a metric and exact match differ.")
    ] = False,
    verbose: Verbose = False,
    **options: Any,
) -> None:
    """Report on a stored run, grade it anew, or merge shards.

    \b
    bbh-robust report reports/my-run --metric string
    bbh-robust report shards/* --out reports/whole
    """
    if not disagreements:
        present(lambda: bbh_robust.report(*runs, **given(options)), verbose=verbose)
    from bbh_robust.reporting.preview import render_disagreements

    show(render_disagreements(bbh_robust.report(*runs, **given(options)).disagreements()))
