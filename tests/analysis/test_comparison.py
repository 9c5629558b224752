import pytest

from bbh_robust.core.errors import UsageError
from bbh_robust.reporting import compare, summarize
from tests.analysis.runs import marks, run_info, simulate


def run(model, drop, seed=0, cases=300, **info):
    verdicts = simulate(seed, tasks=["navigate"], cases=cases, drops={"add_typo": drop}, model=model)
    return f"run-{model}-{seed}", run_info(**info), verdicts


def names(comparison):
    return [standing.name for standing in comparison.ranking.standings]


def test_models_are_ranked_by_sensitivity():
    comparison = compare([run("frail", 0.4), run("sturdy", 0, 1), run("middling", 0.2, 2)])
    assert names(comparison) == ["sturdy", "middling", "frail"]
    difference = comparison.ranking.between("frail", "sturdy", "drop")
    assert difference.significant
    assert difference.difference_ci[0] < 0.4 < difference.difference_ci[1]
    assert "sturdy is the best on messy input" in comparison.headline[0]


def test_equal_models_cannot_be_told_apart():
    assert "are tied" in compare([run("a", 0.1), run("b", 0.1, 1)]).headline[0]


def test_one_run_of_two_models_ranks_them_as_two_runs_do():
    first, second = run("a", 0), run("b", 0.3, 1)
    assert summarize(run_info(), first[2] + second[2]).ranking == compare([first, second]).ranking


def test_a_weak_model_is_not_praised_for_having_less_to_lose():
    strong = marks("1" * 200, model="strong") + marks("1" * 120 + "0" * 80, "add_typo", model="strong")
    weak = marks("1" * 20 + "0" * 180, model="weak") + marks("0" * 200, "add_typo", model="weak")
    summary = summarize(run_info(), strong + weak)
    fair = summary.ranking.between("strong", "weak", "drop_where_both_right")
    assert (fair.n, fair.difference) == (20, -1)
    assert summary.headline[0] == "strong is the best on messy input."
    assert "most robust" not in " ".join(summary.headline)


def test_runs_of_one_model_are_named_by_what_tells_them_apart():
    styles = compare([run("m", 0, prompt="cot"), run("m", 0.3, 1, prompt="direct")])
    assert names(styles) == ["m (cot)", "m (direct)"]
    assert "The runs differ in prompt (cot against direct)." in styles.notices
    assert len(set(names(compare([run("m", 0), run("m", 0)])))) == 2


def test_different_decoding_is_named():
    comparison = compare([run("m", 0), run("m", 0, 1, decoding={"m": {"temperature": 1}})])
    assert "The runs differ in temperature for m (0 against 1)." in comparison.notices


def test_only_shared_cases_and_test_types_count():
    label, info, verdicts = run("a", 0)
    comparison = compare([(label, info, verdicts + marks("00", "uppercase", model="a")), run("b", 0, 1, cases=40)])
    assert {each.n for each in (*comparison.ranking.standings, *comparison.results)} == {40}
    assert any("the 40 that they share" in notice for notice in comparison.notices)
    assert any("uppercase" in notice for notice in comparison.notices)


def test_only_shared_variants_count():
    label, _, verdicts = run("a", 0)
    more = verdicts + marks("0" * 300, "add_typo", model="a", number=1)
    uneven = compare([(label, run_info(variants=2), more), run("b", 0)])
    assert uneven.ranking.standings[0].drop == uneven.ranking.standings[1].drop


@pytest.mark.parametrize(("name", "value"), [("seed", 5), ("protect", "none")])
def test_different_perturbed_questions_leave_only_the_originals(name, value):
    label, _, verdicts = run("b", 0.3, 1)
    comparison = compare([run("a", 0), (label, run_info(**{name: value}), verdicts)])
    assert {each.measure for each in comparison.ranking.differences} == {"accuracy"}
    assert any(f"differ in {name}" in notice for notice in comparison.notices)


@pytest.mark.parametrize(
    ("info", "named"),
    [
        ({"revision": "other"}, "data.*other"),
        ({"dataset": "bbeh"}, "data.*bbeh"),
        ({"extractor": "paper"}, "extractor auto against paper"),
        ({"metrics": ("judge", "exact")}, "metric exact against judge"),
        ({"dataset": "fresh"}, "share no model"),
    ],
)
def test_refusals_name_the_difference(info, named):
    with pytest.raises(UsageError, match=named):
        compare([run("a", 0), run("b", 0, **info)])


def test_runs_with_nothing_in_common_are_refused():
    with pytest.raises(UsageError, match="share no case"):
        compare([run("a", 0), ("other", run_info(), marks("11", task="snarks"))])
    with pytest.raises(UsageError, match="nothing to compare"):
        compare([run("a", 0)])


def test_models_on_different_cases_are_not_ranked():
    summary = summarize(run_info(), marks("11", model="a") + marks("10", model="b", task="snarks"))
    assert not summary.ranking.same_cases
    assert "too few cases in common" in summary.headline[0]


def test_bbh_against_fresh_gives_a_gap_for_each_shared_task():
    bbh = "public", run_info(), marks("1" * 90 + "0" * 10) + marks("11", task="snarks")
    fresh = "new", run_info(dataset="fresh", revision="other", seed=3), marks("10" * 30)
    comparison = compare([fresh, bbh])
    (gap,) = comparison.gaps
    assert (gap.task, gap.bbh_n, gap.fresh_n, gap.gap) == ("navigate", 100, 60, pytest.approx(0.4))
    assert 0 < gap.gap_ci[0] < 0.4 < gap.gap_ci[1]
    assert any("hint of memorisation" in notice for notice in comparison.notices)
