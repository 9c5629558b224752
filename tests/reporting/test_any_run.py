"""Ragged runs: any mix of models, tasks and test types, with holes and errors anywhere."""

import json
from itertools import combinations

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bbh_robust.analysis import Gate, GateRule
from bbh_robust.core.errors import UsageError
from bbh_robust.core.provenance import Coverage
from bbh_robust.reporting import (
    compare,
    failure_message,
    render_comparison,
    render_comparison_html,
    render_html,
    render_terminal,
    summarize,
)
from bbh_robust.reporting.files import summary_json
from bbh_robust.reporting.markdown import comparison_markdown, summary_markdown
from tests.analysis.runs import marks, run_info
from tests.reporting.runs import Exchanges

TEST_TYPES = [("original", None, 0)] * 3 + [
    ("repeat", None, 0),
    ("a", 0.1, 0),
    ("a", 0.1, 1),
    ("a", 1.0, 0),
    ("b", None, 0),
]
tasks = st.sampled_from(["navigate", "snarks"])
cells = st.dictionaries(
    st.tuples(st.sampled_from("wxyz"), tasks, st.sampled_from(TEST_TYPES)), st.text("1110x ", max_size=12), max_size=25
)
runs = cells.map(
    lambda patterns: [
        verdict
        for (model, task, (name, rate, number)), pattern in patterns.items()
        for verdict in marks(pattern, name, model=model, task=task, rate=rate, number=number)
    ]
)
infos = st.builds(
    run_info,
    coverage=st.lists(st.builds(Coverage, *map(st.just, ("c", 0.1)), tasks, *map(st.just, (3, 0, 0, 0))), max_size=1),
    dataset=st.sampled_from(["bbh", "bbh", "bbh", "fresh"]),
    seed=st.sampled_from([0, 0, 0, 1]),
)


def scored_originals(verdicts):
    """The cases that each model has an original's score for."""
    cases = {verdict.model: set() for verdict in verdicts}
    for verdict in verdicts:
        if verdict.perturbation == "original" and verdict.passed is not None:
            cases[verdict.model].add((verdict.task, verdict.index))
    return cases


def refusal(info, verdicts, other_info, others):
    """What `compare` must say of these runs, or None if it must compare them."""
    ours, theirs = scored_originals(verdicts), scored_originals(others)
    if len(ours) + len(theirs) < 2:
        return "nothing to compare"
    if info.signature.dataset != other_info.signature.dataset:
        our_tasks, their_tasks = (
            {(model, task) for model, cases in side.items() for task, _ in cases} for side in (ours, theirs)
        )
        return None if our_tasks & their_tasks else "share no model and task"
    both_asked_originals = all(any(each.perturbation == "original" for each in run) for run in (verdicts, others))
    share_a_case = any(first & second for first, second in combinations([*ours.values(), *theirs.values()], 2))
    return None if both_asked_originals and share_a_case else "share no case"


@given(infos, runs, infos, runs)
@example(run_info(), marks("10"), run_info(), marks("11"))
@example(run_info(), marks("10"), run_info(), marks("  11"))
@example(run_info(), marks("10"), run_info(dataset="fresh"), marks("11"))
@example(run_info(), marks("10"), run_info(dataset="fresh"), marks("11", model="other"))
def test_any_run_is_reported_and_compared(info, verdicts, other_info, others):
    summary = summarize(info, verdicts, Gate((GateRule(0.5, 0.1),), (other_info, others)))
    for row in summary.results:
        assert row.pass_rate is None or 0 <= row.pass_rate_ci[0] <= row.pass_rate <= row.pass_rate_ci[1] <= 1
        assert row.drop is None or -1 <= row.drop_ci[0] <= row.drop <= row.drop_ci[1] <= 1
    assert sum(row.n for row in summary.pooled()) == sum(row.n for row in summary.results if row.task)
    assert json.loads(summary_json(summary))["headline"]
    texts = [render_terminal(summary, color=False)]
    documents = [summary_markdown(summary), render_html(summary, verdicts, Exchanges(verdicts))]
    documents.append(failure_message(summary, verdicts, Exchanges(verdicts)))
    both = [("one", info, verdicts), ("two", other_info, others)]
    if reason := refusal(info, verdicts, other_info, others):
        with pytest.raises(UsageError, match=reason):
            compare(both)
    else:
        comparison = compare(both)
        assert comparison.gaps or comparison.ranking.differences
        texts.append(render_comparison(comparison, color=False))
        documents += [comparison_markdown(comparison), render_comparison_html(comparison)]
    assert all(len(line) <= 80 for text in texts for line in text.splitlines())
    assert not any("None" in document for document in texts + documents)
