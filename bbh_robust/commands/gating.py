"""From settings to a gate."""

from bbh_robust.analysis import Gate, GateRule
from bbh_robust.grading import majority
from bbh_robust.runs import read_run
from bbh_robust.settings import Settings
from bbh_robust.suite import describe_perturbations


def build_gate(settings: Settings) -> Gate | None:
    """Reads the baseline now, so that a bad one is found before any call, and a run may replace its own."""
    rules = [
        GateRule(entry.min_pass_rate, entry.max_drop, _full_name(entry.perturbation), entry.task, entry.model)
        for entry in settings.gates
    ]
    if settings.min_pass_rate is not None or settings.max_drop is not None:
        rules.insert(0, GateRule(settings.min_pass_rate, settings.max_drop))
    if settings.baseline is None:
        return Gate(tuple(rules)) if rules else None
    baseline = read_run(settings.baseline)
    return Gate(tuple(rules), (baseline.manifest.info, majority(baseline.scored.verdicts)))


def _full_name(test_type: str | None) -> str | None:
    """A rule may use an alias, as --perturb may."""
    if test_type is None:
        return None
    full = {alias: entry.name for entry in describe_perturbations() for alias in entry.aliases}
    names, at, rate = test_type.partition("@")
    return "+".join(full.get(name, name) for name in names.split("+")) + at + rate
