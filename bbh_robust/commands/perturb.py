"""`perturb`: the questions alone, with no model."""

from pathlib import Path

from bbh_robust.commands.planning import plan
from bbh_robust.core.files import replacing
from bbh_robust.core.records import ORIGINAL
from bbh_robust.runs.lines import encode, variant_fields
from bbh_robust.settings.options import Settings
from bbh_robust.suite.build import Suite
from bbh_robust.suite.prompts import Prompter


def perturb(settings: Settings, output: Path | None, *, originals: bool) -> Suite:
    planned = plan(settings)
    variants = [variant for variant in planned.suite.variants if originals or variant.perturbation != ORIGINAL]
    if output is not None:
        prompter = Prompter(planned.spec.prompt)
        with replacing(output) as file:
            for variant in variants:
                fields = variant_fields(variant)
                if settings.prompt:
                    fields["prompt"] = prompter.request(planned.dataset.tasks[variant.case.task], variant).prompt
                file.write(encode(fields))
    return Suite(variants, planned.suite.coverage)
