"""bbh-robust download"""

from typing import Annotated

import typer

import bbh_robust
from bbh_robust.cli.output import show


def command(
    dataset: Annotated[str, typer.Argument(metavar="[DATASET]", help="bbh (default) or bbeh.")] = "bbh",
    source: Annotated[
        str | None, typer.Option("--from", metavar="URL|FOLDER", help="A mirror or a copy, in the upstream layout.")
    ] = None,
) -> None:
    """Fetch a dataset at its pinned commit, and check it.

    \b
    bbh-robust download bbeh
    bbh-robust download --from ~/BIG-Bench-Hard
    """
    show(f"{dataset} is in {bbh_robust.download(dataset, source=source)}")
