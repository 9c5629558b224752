"""Perturbs any text, with no dataset and no model."""

from typing import NamedTuple

from perturbations.catalogue import find_perturbation
from perturbations.edits import Edit, apply_edits
from perturbations.engine import DEFAULT_RATE, Perturbation, WordFunction, draw_edits
from perturbations.passage import Passage
from perturbations.protection import Level, Protection


class Perturbed(NamedTuple):
    """A new text, and the edits that made it. There are none where the perturbation is not applicable."""

    text: str
    edits: tuple[Edit, ...]


def perturb(
    text: str,
    perturbation: str | Perturbation | WordFunction = "add_typo",
    *,
    rate: float = DEFAULT_RATE,
    seed: int = 0,
    protection: Protection | None = None,
    level: Level = "strict",
) -> Perturbed:
    """Apply a built-in perturbation, several joined by "+", or one of your own."""
    if isinstance(perturbation, str):
        members = [find_perturbation(name.strip()) for name in perturbation.split("+")]
    else:
        members = [perturbation if isinstance(perturbation, Perturbation) else Perturbation.from_function(perturbation)]
    edits = draw_edits(Passage(text, protection, level), members, rate, (seed, text)).edits
    return Perturbed(apply_edits(text, edits), edits)
