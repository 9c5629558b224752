"""bbh-robust list"""

import textwrap
from itertools import groupby
from typing import Annotated

import typer

import bbh_robust
from bbh_robust.cli.output import screen, show
from bbh_robust.settings.options import LISTS


def command(
    kind: Annotated[str | None, typer.Argument(metavar="[KIND]", help=f"{', '.join(LISTS)}. Default: all.")] = None,
    dataset: Annotated[str, typer.Option("--dataset", metavar="NAME", help="Whose tasks. Default: bbh.")] = "bbh",
    difficulty: Annotated[
        int | None, typer.Option("--difficulty", metavar="N", help="For --dataset fresh: 0 has other tasks.")
    ] = None,
) -> None:
    """List perturbations, tasks, datasets, metrics, prompts or preprocessors.

    \b
    bbh-robust list perturbations
    bbh-robust list tasks --dataset bbeh
    """
    blocks = []
    for each in [kind] if kind else LISTS:
        choices = bbh_robust.choices(each, dataset=dataset, difficulty=difficulty)
        indent = max(len(choice.name) for choice in choices) + 4
        for group, members in groupby(choices, lambda choice: choice.group):
            rows = [
                textwrap.fill(
                    choice.description,
                    screen()["width"],
                    initial_indent=f"  {choice.name}".ljust(indent),
                    subsequent_indent=" " * indent,
                )
                for choice in members
            ]
            blocks.append("\n".join([each.capitalize() + ("" if group == each else f": {group}"), *rows]))
    show("\n\n".join(blocks))
