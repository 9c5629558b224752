import pytest

from bbh_robust.analysis import Gate, GateRule
from bbh_robust.core.records import ORIGINAL, Exchange, Failure, Reply, Variant
from bbh_robust.grading import Grader
from bbh_robust.reporting import summarize
from bbh_robust.settings.options import GradingOptions
from tests.analysis.runs import marks, run_info, simulate
from tests.stages import load_dataset


def warnings(verdicts, **info):
    return {warning.kind: warning.message for warning in summarize(run_info(**info), verdicts).warnings}


def always_a(dataset):
    exchanges = (
        Exchange("m", Variant(case, ORIGINAL, case.input, case.target), Reply("(A)")) for case in dataset.cases
    )
    return [verdict for _, verdict in Grader(GradingOptions(), dataset.tasks).grade(exchanges)]


@pytest.mark.parametrize(
    "selection", [{"limit": 54}, {"limit": 1000}, {"task": ["hyperbaton"]}, {"task": ["navigate"], "limit": 20}]
)
def test_a_model_that_always_answers_a_is_at_chance_and_fails_the_gate(reference_data, selection):
    verdicts = always_a(load_dataset("bbh", data=reference_data / "bbh", **selection))
    summary = summarize(run_info(), verdicts, Gate((GateRule(min_pass_rate=0.65),)))
    assert not summary.gate.passed
    assert "at chance" in summary.finding[0]


def test_one_answer_throughout_is_at_chance_even_if_that_answer_is_the_commonest_target():
    found = warnings(marks("1110" * 50, parsed_answer="No"))
    assert '"No"' in found["constant_answer"]
    assert "at chance" in found["at_chance"]


def test_one_answer_that_is_right_throughout_is_no_fault():
    assert not warnings(marks("1" * 50, parsed_answer="No"))


def test_a_few_right_answers_are_not_called_chance():
    assert "at_chance" not in warnings(marks("111"))


def test_single_tasks_at_chance_are_named():
    found = warnings(marks("1" * 200) + marks("1100" * 10, task="snarks"))
    assert "at chance on snarks" in found["at_chance"]


@pytest.mark.parametrize(("cases", "says"), [(4, "a drop of any size"), (40, "could miss a drop of up to")])
def test_a_small_run_says_what_it_could_have_detected(cases, says):
    assert says in warnings(marks("1" * cases) + marks("1" * cases, "add_typo"))["few_cases"]


def test_a_large_sound_run_has_no_warning():
    assert not warnings(simulate(0, tasks=["a", "b"], cases=500, drops={"add_typo": 0.1}))


@pytest.mark.parametrize(
    "failure", [Failure.INVALID_ANSWER, Failure.NO_ANSWER, Failure.TRUNCATED, Failure.WRONG_ANSWER]
)
def test_a_drop_made_of_unreadable_replies_is_pointed_out(failure):
    perturbed = marks("0" * 10, "add_typo", failure=failure) + marks(" " * 10 + "000" + "1" * 37, "add_typo")
    found = warnings(marks("1" * 50) + perturbed)
    assert ("unreadable_drop" in found) == (failure is not Failure.WRONG_ANSWER)
    assert ("--max-tokens" in found.get("truncated", "")) == (failure is Failure.TRUNCATED)


def test_errors_missing_originals_and_a_model_that_changed_are_pointed_out():
    assert "2 replies" in warnings(marks("11xx"))["excluded"]
    assert "no originals" in warnings(marks("11", "add_typo"))["unpaired"]
    assert "--no-cache" in warnings(marks("1" * 20) + marks("0" * 20, "repeat"))["unstable"]


def test_notices():
    def notices(**info):
        return summarize(run_info(**info), marks("1")).notices

    assert notices() == ()
    assert "answers may have changed" in notices(protect="none")[0]
    assert notices(dataset="fresh", notices=("These are not BBH scores.",)) == ("These are not BBH scores.",)
