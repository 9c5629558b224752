"""Keeps the catalogue in docs/perturbations.md true. To rewrite it: python -m tests.suite.test_catalogue_page"""

import re
from dataclasses import replace
from pathlib import Path

from bbh_robust.core.records import ORIGINAL, Variant
from bbh_robust.core.tasks import Demonstration
from bbh_robust.suite.names import describe_perturbations, resolve_perturbations
from bbh_robust.suite.prompts import Prompter
from perturbations import Protection
from tests.suite.helpers import QUIZ, dataset_of, perturbed

PAGE = Path(__file__).parents[2] / "docs" / "perturbations.md"
GENERATED = re.compile(r"(?s)(?<=<!-- catalogue -->\n).*(?=<!-- end of catalogue -->)")
QUESTION = (
    "Alice is not at the big theater, because people told her about their favourite movie. Which of 3 friends knows?"
)
TASK = replace(
    QUIZ,
    description="Pick one.",
    demonstrations=(Demonstration("Which bird wades?", "", "(B)"), Demonstration("Which tree sheds?", "", "(A)")),
    protection=Protection(invented_people=True),
)
OPTIONS = "Who?\n(A) heron\n(B) wren"


def example(name, family):
    """The question as perturbed, or for the prompt family the whole prompt."""
    dataset = dataset_of(OPTIONS if family == "prompt" else QUESTION, task=TASK)
    [variant] = perturbed(dataset, name, rate=[0.2], few_shot=True)
    return shown(variant, family)


def shown(variant, family):
    text = Prompter("direct").request(TASK, variant).prompt if family == "prompt" else variant.input
    return "`" + text.replace("\n", "⏎").replace("\t", "⇥") + "`"


def catalogue():
    rows = [row for row in describe_perturbations() if row.family not in ("pressure", "control", "search", "custom")]
    lines = []
    for family in dict.fromkeys(row.family for row in rows):
        [case] = dataset_of(OPTIONS if family == "prompt" else QUESTION).cases
        original = shown(Variant(case, ORIGINAL, case.input, case.target), family)
        lines += ["", f"### `{family}`", "", f"As written: {original}", ""]
        lines += ["| Name | What it does | Takes a rate | Example |", "|---|---|---|---|"]
        for row in rows:
            if row.family == family:
                names = ", ".join(f"`{name}`" for name in (row.name, *row.aliases))
                rated = "yes" if resolve_perturbations([row.name])[0].rated else "no"
                lines.append(f"| {names} | {row.description} | {rated} | {example(row.name, family)} |")
    return "\n".join([*lines, "", ""])


def test_the_catalogue_page_is_current():
    assert GENERATED.search(PAGE.read_text(encoding="utf-8"))[0] == catalogue(), __doc__


if __name__ == "__main__":
    page = GENERATED.sub(lambda _: catalogue(), PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8", newline="\n")
