"""The `bbh-robust` command: one thin file for each subcommand, over the Python API."""

from bbh_robust.cli.app import app, main
