"""Whether the intervals and tests keep their promises. With -s, these print the figures that the docs give."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, multinomial

from bbh_robust.analysis import Gate, stats
from bbh_robust.reporting import compare, summarize
from tests.analysis.runs import row, run_info, simulate

TASKS = [f"task{number}" for number in range(6)]
NO_DROPS = {"add_typo": 0, "add_ocr_typo": 0, "uppercase": 0}
SIZES = (3, 5, 10, 20, 50, 100)


def covers(interval, truth):
    return interval[0] - 1e-12 <= truth <= interval[1] + 1e-12


def measured(name, value):
    print(f"\n{name}: {value:.1%}")
    return value


def test_pass_rate_intervals_cover_at_every_size_and_rate():
    coverages = []
    for n in (*SIZES, 250):
        intervals = [stats.rate_interval(passed, n) for passed in range(n + 1)]
        for rate in np.linspace(0.01, 0.99, 50):
            coverages.append(binom.pmf(range(n + 1), n, rate) @ [covers(each, rate) for each in intervals])
    assert measured("lowest coverage of a pass rate", min(coverages)) >= 0.93


def test_drop_intervals_cover_at_every_size_and_rate():
    coverages = []
    for n in SIZES:
        tables = [(lost, gained, n - lost - gained) for lost in range(n + 1) for gained in range(n + 1 - lost)]
        intervals = np.array([stats.paired_shift(dict(zip((1, -1, 0), each, strict=True))).interval for each in tables])
        for lost, gained in product(np.arange(0.01, 0.7, 0.03), (0.001, 0.02, 0.1, 0.3)):
            inside = (intervals[:, 0] <= lost - gained) & (lost - gained <= intervals[:, 1])
            coverages.append(multinomial.pmf(tables, n, [lost, gained, 1 - lost - gained]) @ inside)
    assert measured("lowest coverage of a drop", min(coverages)) >= 0.93


def several_variants(rng, n, variants, accuracy, drop, alike):
    """Originals and their variants' mean, 1,000 times over. `alike` is how often variants share one fate."""
    original = rng.random((1000, n)) < accuracy
    together = rng.random((1000, n)) < accuracy - drop
    apart = rng.binomial(variants, accuracy - drop, (1000, n)) / variants
    return original, np.where(rng.random((1000, n)) < alike, together, apart)


def test_intervals_cover_and_tests_stay_quiet_with_several_variants():
    rng = np.random.default_rng(0)
    coverages, false_alarms = [], []
    for n, variants, accuracy, drop, alike in product((8, 60), (5,), (0.6, 0.95), (0, 0.2), (0, 0.5, 1)):
        original, perturbed = several_variants(rng, n, variants, accuracy, drop, alike)
        shifts = [stats.paired_shift(Counter(each)) for each in (original - perturbed).tolist()]
        rates = [stats.rate_interval(passed, n) for passed in perturbed.sum(axis=1).tolist()]
        coverages.append(np.mean([covers(shift.interval, drop) for shift in shifts]))
        coverages.append(np.mean([covers(interval, accuracy - drop) for interval in rates]))
        if not drop:
            false_alarms.append(np.mean([shift.p_value < stats.ALPHA for shift in shifts]))
    assert measured("lowest coverage with variants", min(coverages)) >= 0.93
    assert measured("most false alarms of one cell with variants", max(false_alarms)) <= 0.05


@pytest.mark.parametrize("variants", [1, 3])
def test_an_insensitive_model_seldom_raises_an_alarm(variants):
    runs = (simulate(seed, tasks=TASKS, cases=40, drops=NO_DROPS, noise=0.6, variants=variants) for seed in range(200))
    alarms = [any(each.significant for each in summarize(run_info(), verdicts).results) for verdicts in runs]
    assert measured(f"runs with a false alarm, {variants} variants", np.mean(alarms)) <= 0.05


def test_a_planted_drop_is_found_in_its_cell_and_in_no_other():
    drops = {**NO_DROPS, ("add_typo", "task2"): 0.25}
    found, strays = [], []
    for seed in range(50):
        summary = summarize(run_info(), simulate(seed, tasks=TASKS, cases=150, drops=drops))
        cells = {(each.perturbation, each.task) for each in summary.results if each.task and each.significant}
        found.append(("add_typo", "task2") in cells and summary.worst_cells()[0].task == "task2")
        strays.append(len(cells) > 1)
    assert measured("planted drop found", np.mean(found)) >= 0.95
    assert np.mean(strays) <= 0.06


def test_the_detectable_drop_is_detected_about_four_times_in_five():
    def run(seed, drop):
        verdicts = simulate(seed, tasks=["navigate"], cases=150, drops={"add_typo": drop}, noise=0.2)
        return row(summarize(run_info(), verdicts), "add_typo")

    claimed = np.median([run(seed, 0).detectable_drop for seed in range(30)])
    assert 0.7 <= measured("power", np.mean([run(seed, claimed).significant for seed in range(200)])) <= 0.92


def test_differences_between_models_are_covered_and_equal_runs_pass_a_baseline():
    covered, regressions = [], []
    for seed in range(200):
        first, second, again = (
            simulate(3 * seed + place, tasks=TASKS[:2], cases=25, drops={"add_typo": drop}, model=model)
            for place, (model, drop) in enumerate([("a", 0.05), ("b", 0.2), ("a", 0.05)])
        )
        ranking = compare([("1", run_info(), first), ("2", run_info(), second)]).ranking
        (difference,) = (each for each in ranking.differences if each.measure == "drop" and not each.test_type)
        covered.append(covers(difference.difference_ci, 0.15 if difference.first == "b" else -0.15))
        regressions.append(not summarize(run_info(), again, Gate(baseline=(run_info(), first))).gate.passed)
    assert measured("coverage of a difference in drops", np.mean(covered)) >= 0.93
    assert measured("false regressions", np.mean(regressions)) <= 0.05
