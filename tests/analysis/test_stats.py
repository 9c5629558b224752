"""The statistics against scipy's and statsmodels'."""

from collections import Counter
from random import Random
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

from bbh_robust.analysis import stats

counts = st.integers(1, 7000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(counts)
def test_rate_interval_is_scipys_corrected_wilson(count):
    expected = scipy_stats.binomtest(*count).proportion_ci(method="wilsoncc")
    assert stats.rate_interval(*count) == pytest.approx(tuple(expected))


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_mcnemar_is_statsmodels_exact_test(lost, gained):
    expected = mcnemar([[5, lost], [gained, 5]], exact=True).pvalue
    assert stats.mcnemar(lost, gained) == pytest.approx(expected, rel=1e-8, abs=1e-290)


@given(counts, counts)
def test_unpaired_interval_is_statsmodels_agresti_caffo(first, second):
    expected = np.clip(confint_proportions_2indep(*first, *second, method="agresti-caffo"), -1, 1)
    assert stats.unpaired_interval(*first, *second) == pytest.approx(tuple(expected))


@given(st.lists(st.sampled_from([-1, 0, 0, 1]), min_size=1, max_size=200))
def test_paired_interval_is_the_normal_one_with_two_imagined_cases(differences):
    padded = [*differences, 1, -1]
    expected = scipy_stats.norm.interval(0.95, np.mean(padded), scipy_stats.sem(padded, ddof=0))
    expected += np.array([-0.5, 0.5]) / len(padded)
    shift = stats.paired_shift(Counter(differences))
    assert shift.interval == pytest.approx(tuple(np.clip(expected, -1, 1)))
    assert shift.mean == pytest.approx(np.mean(differences))
    assert shift.interval[0] <= shift.mean <= shift.interval[1]


@given(st.dictionaries(st.sampled_from([-1, -0.4, 0, 0.2, 0.6, 1]), st.integers(1, 60)), st.integers(6, 60))
def test_on_averages_the_interval_holds_students_and_the_test_agrees_with_it(others, slips):
    differences = Counter(others) + Counter({0.2: slips, -0.2: 1})
    shift, values = stats.paired_shift(differences), list(differences.elements())
    low, high = np.clip(scipy_stats.ttest_1samp(values, 0).confidence_interval(), -1, 1)
    assert shift.interval[0] <= low < high <= shift.interval[1]
    if abs(shift.p_value - stats.ALPHA) > 0.001:
        assert (shift.p_value < stats.ALPHA) == (shift.interval[0] > 0 or shift.interval[1] < 0)
    mirrored = stats.paired_shift({-value: cases for value, cases in differences.items()})
    assert (mirrored.p_value, -mirrored.interval[1]) == pytest.approx((shift.p_value, shift.interval[0]))


def test_weights_share_out_the_level_and_pass_it_on():
    first, second = stats.paired_shift({1: 12, 0: 40}), stats.paired_shift({1: 7, 0: 40})
    assert stats.holm([first, second], [0.1, 0.9]) == pytest.approx([first.p_value / 0.1, second.p_value])


@given(st.lists(st.tuples(st.integers(6, 60), st.integers(0, 40)), min_size=1, max_size=30))
def test_holm_is_statsmodels(flips):
    shifts = [stats.paired_shift({1: lost, -1: gained, 0: 50}) for lost, gained in flips]
    with patch("gc.collect"):  # statsmodels would collect garbage on every call, which takes seconds.
        _, expected, _, _ = multipletests([shift.p_value for shift in shifts], method="holm")
    assert stats.holm(shifts) == pytest.approx(list(expected))


def test_cells_that_could_never_be_significant_do_not_dilute_the_rest():
    real = stats.paired_shift({1: 8, 0: 40})
    hopeless = stats.paired_shift({1: 5, 0: 40})
    assert hopeless.p_value > stats.ALPHA
    assert stats.holm([real, None, *[hopeless] * 100]) == [real.p_value, *[1.0] * 101]


def test_no_cases_give_no_shift():
    assert stats.paired_shift({}) is None


def test_five_cases_can_detect_nothing():
    assert stats.detectable_drop(5, 0, 1) is None


def test_the_probability_shift_is_students_t():
    random = Random(0)
    pairs = [(random.uniform(0.4, 0.6), random.uniform(0.2, 0.6)) for _ in range(25)]
    shift, expected = stats.probability_shift(pairs), scipy_stats.ttest_rel(*zip(*pairs, strict=True))
    assert shift.interval == pytest.approx(tuple(expected.confidence_interval()), abs=1e-3)
    assert shift.p_value == pytest.approx(expected.pvalue, rel=0.1)


@pytest.mark.parametrize("cases", [10, 40, 150])
def test_the_probability_interval_covers_a_confident_model_that_seldom_flips(cases):
    random, covered = Random(cases), 0
    for _ in range(400):
        pairs = [(0.99, 0.01 if random.random() < 0.03 else 0.99) for _ in range(cases)]
        low, high = stats.probability_shift(pairs).interval
        covered += low <= 0.03 * 0.98 <= high
    assert covered >= 0.93 * 400
