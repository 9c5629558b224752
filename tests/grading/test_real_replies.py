"""Grading against the published numbers and real models' replies."""

import json
import re
from collections import defaultdict
from functools import cache
from statistics import fmean

import pytest

from bbh_robust.benchmarks import load_dataset
from bbh_robust.core.records import ORIGINAL, Exchange, Reply, Variant
from bbh_robust.grading import Grader, GradingOptions
from bbh_robust.runs.reply_files import read_replies


@cache
def dataset(root, name):
    return load_dataset(name, data=root / name)


def verdicts_of(root, path, **options):
    replies = read_replies([root / path], lambda name: dataset(root, name))
    return [verdict for _, verdict in Grader(GradingOptions(**options), replies.dataset.tasks).grade(replies.exchanges)]


def codex(style):
    return f"bbh/code-davinci-002-outputs/code-davinci-002-{style}"


def accuracies(verdicts, name_of=lambda task: task):
    by_task = defaultdict(list)
    for verdict in verdicts:
        by_task[name_of(verdict.task)].append(100 * verdict.passed)
    return {task: fmean(scores) for task, scores in by_task.items()}


def papers_mean(verdicts):
    return fmean(accuracies(verdicts, lambda task: re.sub(r"_(three|five|seven)_objects", "", task)).values())


@pytest.mark.parametrize(("style", "published_mean"), [("cot", 73.9), ("direct", 56.6)])
def test_codex_gets_its_published_scores(reference_data, style, published_mean):
    published = {
        path.name.partition("_few_shot")[0]: json.JSONDecoder().raw_decode(path.read_text("utf-8"))[0]["accuracy"]
        for path in (reference_data / codex(style)).glob("*_eval_metrics.jsonl")
    }
    strict = verdicts_of(reference_data, codex(style), extractor="paper")
    assert len(published) == 27
    assert accuracies(strict) == pytest.approx(published)
    assert round(papers_mean(strict), 1) == published_mean
    assert papers_mean(verdicts_of(reference_data, codex(style))) == pytest.approx(papers_mean(strict), abs=0.1)


@pytest.mark.parametrize("metric", ["string", "embedding"])
def test_a_distance_passes_none_of_codexs_wrong_answers(reference_data, metric):
    if metric == "embedding":
        pytest.importorskip("sentence_transformers")
    verdicts = verdicts_of(reference_data, codex("direct"), metrics=(metric,))
    assert [verdict for verdict in verdicts if verdict.passed != verdict.metrics["exact"]] == []


def test_every_answer_style_is_graded_as_labelled(reference_data):
    lines = (reference_data / "replies/answer-styles.jsonl").read_text("utf-8").splitlines()
    labels = {row["model"]: row["correct"] for row in map(json.loads, lines)}
    assert {each.model: each.passed for each in verdicts_of(reference_data, "replies/answer-styles.jsonl")} == labels


def test_nearly_every_chat_reply_has_an_answer(reference_data):
    verdicts = [
        each for name in ("chat-models", "gpt-4") for each in verdicts_of(reference_data, f"replies/{name}.jsonl")
    ]
    assert len(verdicts) == 3499
    assert sum(verdict.parsed_answer is None for verdict in verdicts) <= 15


@pytest.mark.parametrize("name", ["bbh", "bbeh"])
@pytest.mark.parametrize("frame", ["{}", "Answer: {}"])
def test_a_model_that_gives_the_target_fails_only_defective_cases(reference_data, name, frame):
    loaded = dataset(reference_data, name)
    exchanges = (
        Exchange("m", Variant(case, ORIGINAL, case.input, case.target), Reply(frame.format(case.target)))
        for case in loaded.cases
    )
    failed = [
        each.variant.case
        for each, verdict in Grader(GradingOptions(), loaded.tasks).grade(exchanges)
        if not verdict.passed
    ]
    assert len(failed) <= 3 and all(case.defective for case in failed)
