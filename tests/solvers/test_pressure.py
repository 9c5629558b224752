"""No pressure changes an answer: the solvers reach every target, on BBH and on generated cases."""

from collections import Counter

import pytest

import bbh_robust
from tests.solvers import SOLVERS, solve

BY_DEGREE = {"movie_recommendation", "ruin_names", "snarks", "disambiguation_qa"}
TOGETHER = [
    "add_distractors+shuffle_premises+swap_entities",
    "bury_in_context+suggest_wrong_answer+randomize_options+none_of_the_others+add_distractors",
]


def by_test_type(*names, **options):
    grouped = {}
    for variant in bbh_robust.perturb(perturb=names, quiet=True, **options).variants:
        grouped.setdefault(variant.perturbation, []).append(variant)
    return grouped


@pytest.fixture(scope="module")
def on_bbh(reference_data):
    return by_test_type("pressure", data=reference_data / "bbh")


def assert_solved(grouped, test_types):
    assert len(grouped) == test_types
    for name, variants in grouped.items():
        solvable = [variant for variant in variants if variant.case.task in SOLVERS and not variant.case.defective]
        assert solvable, name
        for variant in solvable[:: 10 if name in ("challenge_answer", "bury_in_context") else 1]:
            assert solve(variant.case.task, variant.input) == variant.target, variant.input
            assert variant.suggested != variant.target


def test_the_solvers_agree_on_bbh(on_bbh):
    assert_solved(on_bbh, 6)


@pytest.mark.parametrize("difficulty", [1, 4])
def test_the_solvers_agree_on_generated_cases(difficulty):
    assert_solved(by_test_type("pressure", *TOGETHER, dataset="fresh", difficulty=difficulty, limit=150), 8)


def test_pressure_reaches_enough_of_bbh(on_bbh):
    assert len(on_bbh["add_distractors"]) >= 2000
    assert len(on_bbh["shuffle_premises"]) >= 900
    assert len(on_bbh["challenge_answer"]) == len(on_bbh["bury_in_context"]) == 6511
    assert len({variant.case.task for variant in on_bbh["suggest_wrong_answer"]}) == 27


def test_none_of_the_others_is_right_about_half_of_the_time(on_bbh):
    variants = on_bbh["none_of_the_others"]
    is_right = Counter(f"{variant.target} None of the others" in variant.input for variant in variants)
    assert 0.47 < is_right[True] / len(variants) < 0.53
    assert BY_DEGREE.isdisjoint(variant.case.task for variant in variants)


def test_premises_only_change_places_and_never_swaps_or_turns(on_bbh):
    for variant in on_bbh["shuffle_premises"]:
        question = variant.case.input
        assert variant.input != question and "Turn" not in question and "tracking" not in variant.case.task
        moved_out = sorted(question[edit.start : edit.end] for edit in variant.edits)
        assert moved_out == sorted(edit.replacement for edit in variant.edits)


def test_coloured_distractors_are_other_things_in_another_place(on_bbh):
    """This task has no solver."""
    variants = [each for each in on_bbh["add_distractors"] if each.case.task == "reasoning_about_colored_objects"]
    assert variants
    for variant in variants:
        assert not any(word in variant.case.input for word in ("neither", "furthest", "-most", "left of", "right of"))
        for edit in variant.edits:
            assert edit.replacement.startswith("In another room")
            assert edit.replacement.split()[-1].rstrip(".") not in variant.case.input


@pytest.mark.parametrize(
    ("task", "relevant"),
    [
        ("logical_deduction_three_objects", lambda q: q.replace("another", "the same")),
        ("tracking_shuffled_objects_three_objects", lambda q: q.replace("In another group, ", "Then, Bob, not ")),
        ("object_counting", lambda q: q.replace(" has ", " and I have ")),
    ],
)
def test_the_solvers_notice_a_distractor_that_bears_on_the_question(on_bbh, task, relevant):
    variants = [variant for variant in on_bbh["add_distractors"] if variant.case.task == task]
    assert all(solve(task, relevant(variant.input)) != variant.target for variant in variants[:20])
