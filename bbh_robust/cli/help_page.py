"""Help in plain text, with the options in groups."""

from typing import Any

from typer.core import TyperCommand

GROUPS = (
    "Arguments",
    "Main",
    "Questions",
    "Your own data",
    "Model",
    "Prompts and defences",
    "Grading",
    "Gate",
    "Cost and speed",
    "Other",
)


def grouped_parameters(command: Any, context: Any) -> dict[str, list[tuple[str, str]]]:
    """The name and help of each of a command's parameters, by group."""
    groups: dict[str, list[tuple[str, str]]] = {name: [] for name in GROUPS}
    for parameter in command.get_params(context):
        if parameter.param_type_name == "argument":
            groups["Arguments"].append((parameter.metavar, parameter.help))
        elif "--help" not in parameter.opts:
            name = " ".join([parameter.opts[0], *filter(None, [parameter.metavar])])
            groups[parameter.rich_help_panel or "Main"].append((name, parameter.help))
    return {name: rows for name, rows in groups.items() if rows}


class GroupedHelp(TyperCommand):
    """Typer's own panels cut long names short at 80 columns, and take a quarter of a second to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for name, rows in grouped_parameters(self, ctx).items():
            with formatter.section(name):
                formatter.write_dl(rows, col_max=24)
