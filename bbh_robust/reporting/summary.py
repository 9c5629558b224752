"""A run's figures, with the words that its reports say about them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bbh_robust.analysis import Gate
from bbh_robust.analysis.figures import Figures, measure
from bbh_robust.core.provenance import Break
from bbh_robust.core.records import Verdict
from bbh_robust.reporting.caveats import Caution, Caveat, cautions, caveats
from bbh_robust.reporting.decision import contest_sentence
from bbh_robust.reporting.gate import GateResult, gate_result
from bbh_robust.reporting.headline import headline
from bbh_robust.reporting.notices import notices
from bbh_robust.runs.info import RunInfo


@dataclass(frozen=True)
class Summary(Figures):
    finding: tuple[str, ...]  # A sentence each.
    notices: tuple[str, ...]
    warnings: tuple[Caution, ...]  # Each arm's own.
    caveats: tuple[Caveat, ...]  # The same warnings, each said once.
    gate: GateResult | None
    breaks: tuple[Break, ...]  # A few examples of what the worst-case search found.

    @property
    def headline(self) -> tuple[str, ...]:
        """The gate's verdict and limits, if there is a gate, and then the finding."""
        return (self.gate.verdict, self.gate.limits, *self.finding) if self.gate else self.finding

    @property
    def lacks_targets(self) -> bool:
        return not self.info.spec.questions.has_targets

    @property
    def agreement(self) -> bool:
        """Whether a perturbed row's `pass_rate` is how often the model kept its own answer to the original."""
        return self.info.signature.expected == "original"

    @property
    def rate_name(self) -> str:
        return "agreement" if self.agreement else "pass rate"


def summarize(
    info: RunInfo, verdicts: Sequence[Verdict], gate: Gate | None = None, breaks: Sequence[Break] = ()
) -> Summary:
    """`verdicts` has one verdict for each variant: samples have been put to the vote."""
    figures = measure(info, verdicts, gate)
    finding = headline(
        figures.results, figures.standings, figures.robustness, agreement=info.signature.expected == "original"
    )
    if figures.decision and figures.decision.contest:  # Its verdict takes the place of the usual claim.
        finding = (contest_sentence(figures.decision.contest, figures.standings, info), *finding[1:])
    return Summary(
        **vars(figures),
        finding=finding,
        notices=tuple(notices(info)),
        warnings=cautions(figures.concerns, figures.readings),
        caveats=caveats(figures.concerns, len(figures.models), figures.readings),
        gate=gate_result(figures.gate_outcome, info) if figures.gate_outcome else None,
        breaks=tuple(breaks),
    )
