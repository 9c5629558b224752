"""How numbers and lists are written, so that every report writes them alike."""

from collections.abc import Iterable, Sequence

from bbh_robust.analysis.stats import Interval

MISSING = "-"


def points(fraction: float | None) -> str:
    """0.123 is "12.3"."""
    return MISSING if fraction is None else f"{fraction * 100:z.1f}"


def percent(fraction: float | None) -> str:
    return MISSING if fraction is None else f"{points(fraction)}%"


def span(interval: Interval | None) -> str:
    return MISSING if interval is None else f"{points(interval[0])} to {points(interval[1])}"


def estimate(fraction: float | None, interval: Interval | None) -> str:
    return f"{points(fraction)} points (95% interval {span(interval)})"


def number(value: float | None) -> str:
    """A count, which is fractional where a case's variants disagree."""
    return MISSING if value is None else f"{value:,.1f}".removesuffix(".0")


def counted(count: float, singular: str, plural: str = "") -> str:
    return f"{number(count)} {singular if count == 1 else plural or singular + 's'}"


def case_range(sizes: Iterable[int]) -> str:
    ordered = sorted(set(sizes))
    return counted(ordered[0], "case") if len(ordered) == 1 else f"{ordered[0]:,} to {ordered[-1]:,} cases"


def listed(names: Sequence[str], most: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c and 5 more"."""
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else names
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
