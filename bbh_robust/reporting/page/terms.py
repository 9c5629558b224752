"""What the page calls its scores and outcomes, which depends on what the answers were held against."""

from collections.abc import Callable
from typing import NamedTuple

from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.examples import Kind
from bbh_robust.reporting.summary import Summary


class Mark(NamedTuple):
    """All that the list of cases tells apart in how one answer came out."""

    kind: Kind
    agrees: bool | None  # With the model's answer to the original. None unless that is what passing means.


MARKS = [Mark(kind, agrees) for kind in Kind for agrees in (None, True, False)]


class Outcome(NamedTuple):
    """A choice in the filter of cases. Outcomes overlap: "wrong" takes in "right to wrong"."""

    name: str
    covers: Callable[[Mark], bool]
    part_of: str | None = None  # The key of the outcome that takes it in.

    @property
    def key(self) -> str:
        """Its name in an address."""
        return self.name.replace(" ", "-")


def _of_kinds(name: str, *kinds: Kind, part_of: str | None = None) -> Outcome:
    return Outcome(name, lambda mark: mark.kind in kinds, part_of)


_EXCLUDED = _of_kinds("excluded", Kind.EXCLUDED)
_AGAINST_TARGETS = (
    _of_kinds("right to wrong", Kind.RIGHT_TO_WRONG, part_of="wrong"),
    _of_kinds("wrong to right", Kind.WRONG_TO_RIGHT, part_of="right"),
    _of_kinds("wrong", Kind.WRONG, Kind.RIGHT_TO_WRONG),
    _of_kinds("right", Kind.RIGHT, Kind.WRONG_TO_RIGHT),
)
_AGAINST_ORIGINALS = (
    Outcome("changed", lambda mark: mark.agrees is False),
    Outcome("unchanged", lambda mark: mark.agrees is True),
)
_ORIGINALS_WITHOUT_TARGETS = (
    Outcome("unanswered as written", lambda mark: mark == (Kind.WRONG, None)),
    Outcome("answered as written", lambda mark: mark == (Kind.RIGHT, None)),
)


class Terms(NamedTuple):
    has_targets: bool
    by_agreement: bool  # Whether a perturbed question passes by getting the same answer as its original.

    @classmethod
    def of(cls, report: Summary | Comparison) -> "Terms":
        return cls(not report.lacks_targets, report.agreement or report.lacks_targets)

    @property
    def pass_rate(self) -> str:
        """The name of a perturbed row's `pass_rate`."""
        return "agreement" if self.by_agreement else "pass rate"

    @property
    def score(self) -> str:
        """The name of the score that drops and standings are made of. It is against the targets, if there are any."""
        return "accuracy" if self.has_targets and self.by_agreement else self.pass_rate

    @property
    def as_written(self) -> str:
        return "as written" if self.has_targets else "answered"

    @property
    def of_original(self) -> str:
        """The name of the originals' `pass_rate`, where the others' is agreement."""
        return "accuracy" if self.has_targets else "share answered"

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        """In the order of the filter. An answer's badge is the first that covers it."""
        if not self.has_targets:
            return *_AGAINST_ORIGINALS, *_ORIGINALS_WITHOUT_TARGETS, _EXCLUDED
        return *_AGAINST_TARGETS, *(_AGAINST_ORIGINALS if self.by_agreement else ()), _EXCLUDED
