import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbh_robust
from bbh_robust import Model, UsageError
from bbh_robust.commands.explain.shrinking import find_cause
from tests.product import cli, lines
from tests.scripted_server import failure

QUESTION = "While the weather stayed gentle, the farmer carried a basket toward the market on trip {}. Was it a basket?"


@pytest.fixture
def options(in_tmp):
    rows = [f'"{QUESTION.format(number)}",Yes' for number in range(60)]
    (in_tmp / "farm.csv").write_text("\n".join(["input,target", *rows]), encoding="utf-8")
    return {"dataset": "farm.csv", "perturb": "typo", "rate": 0.5, "out": "run", "quiet": True}


def needing(*words):
    """A model that is right so long as one of these words is spelled right."""
    return lambda prompt: "Answer: Yes" if any(re.search(rf"\b{word}\b", prompt) for word in words) else "Answer: No"


def blamed_words(finding):
    return {finding.original[start:end] for start, end, _, _ in finding.blamed}


def search(count, flips):
    inquiry, calls = find_cause(count), 0
    try:
        trial = next(inquiry)
        while True:
            calls += 1
            trial = inquiry.send(flips(trial.edits))
    except StopIteration as end:
        return end.value, calls


@given(st.lists(st.frozensets(st.integers(0, 11), min_size=1, max_size=4), min_size=1, max_size=3))
def test_a_smallest_cause_is_found_among_several(causes):
    found, _ = search(12, lambda edits: any(cause <= edits for cause in causes))
    assert found in causes
    assert not any(cause < found for cause in causes)


@pytest.mark.parametrize("culprit", range(16))
def test_one_edit_in_sixteen_takes_twelve_calls_at_most(culprit):
    found, calls = search(16, lambda edits: culprit in edits)
    assert (found, calls <= 12) == ({culprit}, True)


def test_a_coin_is_blamed_on_an_edit_one_time_in_sixteen():
    rng = random.Random(0)
    blamed = sum(search(10, lambda edits: rng.random() < 0.5)[0] is not None for _ in range(4000))
    assert blamed / 4000 == pytest.approx(1 / 16, abs=0.01)


def test_the_command_blames_the_word_resumes_and_exports(server, options, in_tmp):
    server.script = lambda call: needing("farmer")(call.prompt)
    served = {"model": "tiny", "api_base": server.url}
    cli("run", **served, **options)
    before = len(server.calls)
    assert (cli("explain", "run", budget=30).returncode, len(server.calls) - before) == (3, 30)
    done = cli("explain", "run", export="minimal.jsonl")
    found = lines(in_tmp / "run/explain.jsonl")
    assert (done.returncode, len(found)) == (0, 20)
    assert len(server.calls) - before == sum(line["calls"] for line in found) <= 12 * 20
    assert all([edit["original"] for edit in line["edits"]] == ["farmer"] for line in found)
    assert re.search(r'"farmer" -> "\w+": Yes became No', done.stdout)
    assert "Yes became No" in (in_tmp / "run/report.html").read_text(encoding="utf-8")
    suite = bbh_robust.run(**served, dataset="minimal.jsonl", perturb="none", quiet=True).result()
    assert (suite.n, suite.passed) == (20, 0)


def test_two_edits_that_are_needed_together_are_both_found(options):
    explanation = bbh_robust.explain(bbh_robust.run(model=needing("weather", "market"), **options), quiet=True)
    assert explanation.findings
    assert all(blamed_words(finding) == {"weather", "market"} for finding in explanation.findings)
    assert {(blame.subject, blame.blamed == blame.edited) for blame in explanation.words} == {
        ("weather", True),
        ("market", True),
    }


def test_a_random_models_flips_are_mostly_noise(options):
    rng = random.Random(1)
    report = bbh_robust.run(model=lambda prompt: f"Answer: {rng.choice(['Yes', 'No'])}", variants=3, **options)
    outcomes = [finding.outcome for finding in bbh_robust.explain(report, limit=40, quiet=True).findings]
    assert outcomes.count("noise") > 0.75 * len(outcomes) > 20


def test_a_shuffle_is_never_taken_apart(in_tmp):
    questions = {"dataset": "fresh", "task": "logical_deduction_five_objects", "limit": 30, "quiet": True}
    report = bbh_robust.run(model=lambda prompt: "Answer: (A)", perturb="typo+randomize_options", **questions)
    findings = bbh_robust.explain(report, quiet=True).findings
    assert findings
    for finding in findings:
        assert {kind for *_, kind in finding.blamed} == {"moved option"}
        assert sorted(re.sub(r"\(\w\)", "", finding.input).split("\n")) == sorted(
            re.sub(r"\(\w\)", "", finding.original).split("\n")
        )


def test_a_function_must_be_given_again_for_a_folder(options):
    model = Model(name="farm-v1", function=needing("farmer"))
    bbh_robust.run(model=model, **options)
    with pytest.raises(UsageError, match="was a Python function"):
        bbh_robust.explain("run")
    assert bbh_robust.explain("run", model=model, limit=1, quiet=True).words[0].subject == "farmer"
    assert bbh_robust.report("run").explanation == bbh_robust.load("run").explanation is not None


def test_calls_that_fail_leave_it_incomplete_and_say_why(server, options):
    server.script = lambda call: needing("farmer")(call.prompt)
    report = bbh_robust.run(model="tiny", api_base=server.url, **options)
    server.script = lambda call: failure(400, "not today")
    assert "not today" in bbh_robust.explain(report, limit=2, quiet=True).partial
