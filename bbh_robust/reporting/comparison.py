"""A comparison of separate runs, with the words that its reports say about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from bbh_robust.analysis import Result
from bbh_robust.analysis.arms import ArmFigures
from bbh_robust.analysis.comparison import Gap, GapFigures, LabelledRun, RankingFigures, compare_runs
from bbh_robust.analysis.ranking import Ranking
from bbh_robust.analysis.standings import Place, Score
from bbh_robust.core.errors import UsageError
from bbh_robust.reporting.caveats import Caution, Caveat, cautions, caveats
from bbh_robust.reporting.differences import difference_notes, mismatch_text
from bbh_robust.reporting.export.exhibit import exhibit_of
from bbh_robust.reporting.export.files import write_exports
from bbh_robust.reporting.headline import headline
from bbh_robust.reporting.notebook import framed
from bbh_robust.reporting.notices import data_notices
from bbh_robust.reporting.wording import counted, estimate
from bbh_robust.runs.info import Signature

_ONLY_A_HINT = (
    "A gap is a hint of memorisation and no more: fresh cases are worded differently, and may be harder or easier. "
    "The intervals are unpaired, and not corrected for the number of tasks."
)


@dataclass(frozen=True)
class Comparison(ArmFigures):
    signatures: Mapping[str, Signature]  # By the run's label.
    headline: tuple[str, ...]
    notices: tuple[str, ...]
    warnings: tuple[Caution, ...] = ()
    standings: tuple[Place, ...] = ()
    robustness: tuple[Score, ...] = ()
    ranking: Ranking | None = None
    results: tuple[Result, ...] = ()  # Pooled rows, on the cases that all have. `model` is the name in the ranking.
    gaps: tuple[Gap, ...] = ()
    caveats: tuple[Caveat, ...] = ()  # The warnings, each said once.

    @property
    def lacks_targets(self) -> bool:
        return any(row.lacks_targets for row in self.results)

    @property
    def agreement(self) -> bool:
        """Whether a perturbed row's `pass_rate` is how often the model kept its own answer to the original.

        A comparison holds answers against their targets, whatever each run expected. So only a lack of targets leaves
        it with agreement.
        """
        return self.lacks_targets

    def export(self, *files: str | Path) -> None:
        """Writes a LaTeX table to a .tex file, and the main figure to an .svg, .pdf or .png file."""
        write_exports(files, exhibit_of(self))

    def __repr__(self) -> str:
        return f"<Comparison: {' '.join(self.headline)}>"

    def _repr_html_(self) -> str:
        from bbh_robust.reporting.page.render import render_comparison_html  # That module imports this one.

        return framed(render_comparison_html(self))


def compare(runs: Sequence[LabelledRun], reference: str | None = None) -> Comparison:
    """Raises UsageError if no fair comparison can be made."""
    figures = compare_runs(runs, reference)
    if figures is None:
        raise UsageError("there is nothing to compare. Give two runs that have replies, or one run of several models.")
    if obstacle := figures.differences.obstacle:
        raise UsageError(mismatch_text(obstacle))
    return _gaps(figures) if isinstance(figures, GapFigures) else _ranking(figures)


def _ranking(figures: RankingFigures) -> Comparison:
    ranking, notes = figures.ranking, difference_notes(figures.differences, figures.infos)
    if not ranking.differences:
        reasons = " ".join(notes) or "Run them with the same --task and --limit."
        raise UsageError(f"the runs share no case that was scored as written. {reasons}")
    if not ranking.same_cases:
        notes.append("No case is common to all. Each difference is on the cases that its two sides share.")
    elif (shared := max(standing.n for standing in ranking.standings)) < figures.most_cases:
        if any(row.excluded for row in figures.results):  # The runs may well have asked the same cases.
            notes.append(f"Some cases lack a score for some arm: as written, the standings use the other {shared:,}.")
        else:
            notes.append(f"The runs differ in their cases: they are compared on the {shared:,} that they share.")
    about_data = data_notices(list(figures.infos.values()))
    return Comparison(
        {label: info.signature for label, info in figures.infos.items()},
        headline=headline(figures.results, figures.standings, figures.robustness),
        notices=tuple(dict.fromkeys(about_data + notes)),
        warnings=cautions(figures.concerns),
        caveats=caveats(figures.concerns, len(figures.standings)),
        standings=figures.standings,
        robustness=figures.robustness,
        ranking=ranking,
        results=figures.results,
        **{field.name: getattr(figures, field.name) for field in fields(ArmFigures)},
    )


def _gaps(figures: GapFigures) -> Comparison:
    gaps, notes = figures.gaps, difference_notes(figures.differences, figures.infos)
    if not gaps:
        raise UsageError(
            "the runs differ in data (bbh against fresh), and share no model and task to show a gap for. "
            "Run the same --model on both, on tasks that 'fresh' has at --difficulty 1 to 5. "
            "Difficulty 0 has none of BBH's tasks."
        )
    clearest = max(gaps, key=lambda gap: gap.least_gap)
    above = sum(gap.least_gap > 0 for gap in gaps)
    return Comparison(
        {label: info.signature for label, info in figures.infos.items()},
        headline=(
            f"BBH scores are clearly above fresh ones in {above or 'none'} of {counted(len(gaps), 'comparison')}.",
            f"The clearest gap is {estimate(clearest.gap, clearest.gap_ci)}, for {clearest.model} on {clearest.task}.",
        ),
        notices=("Scores on fresh cases are not BBH scores.", _ONLY_A_HINT, *notes),
        gaps=gaps,
    )
