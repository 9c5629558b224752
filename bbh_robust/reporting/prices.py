"""Says why a hosted model has no cost, and how to give it one."""

from collections.abc import Sequence

from bbh_robust.core.provenance import Usage
from bbh_robust.reporting.wording import listed


def unlisted_arms(names: Sequence[str]) -> list[str]:
    """A sentence about the arms whose models litellm's table of prices lacks, or none if there are none."""
    return [f"{_lacking(names)}: give --price IN,OUT."] if names else []


def unlisted(usage: Sequence[Usage]) -> list[str]:
    """The same for what a run used. A provider that states each reply's cost needs no price."""
    lacking = [row for row in usage if row.unlisted and row.replies and row.cost is None]
    sentences = unlisted_arms([row.model for row in lacking if row.role == "model"])
    if judges := [row.model for row in lacking if row.role == "judge"]:
        sentences.append(f"{_lacking(judges)}. --price is for arms: give judge_model a price in a config.")
    return sentences


def _lacking(names: Sequence[str]) -> str:
    return f"{listed(names, 3)} may be newer than litellm's bundled prices, which lack {'them' if names[1:] else 'it'}"
