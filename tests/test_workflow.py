"""Runs the gate step of configs/github-workflow.yml as GitHub would, with its model on a loopback server."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.product import oracle
from tests.scripted_server import completion

CONFIGS = Path(__file__).parents[1] / "configs"
WORKFLOW = yaml.safe_load((CONFIGS / "github-workflow.yml").read_text(encoding="utf-8"))
JOB = WORKFLOW["jobs"]["gate"]
STEPS = {step.get("name"): step for step in JOB["steps"]}
RESTORE, SAVE = STEPS["Restore the newest replies"], STEPS["Save the replies, whatever the verdict"]
FEWER_QUESTIONS = {"dataset": "fresh", "task": "navigate", "limit": 300, "perturb": "typo"}

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs bash")


def run_job(folder, server, cache=None):
    """Runs the steps that are ours in a new checkout. `cache` is an earlier job's folder, to restore from."""
    folder.mkdir()
    config = yaml.safe_load((CONFIGS / "gate.yaml").read_text(encoding="utf-8")) | FEWER_QUESTIONS
    (folder / "robustness.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    if cache:
        shutil.copytree(cache / SAVE["with"]["path"], folder / RESTORE["with"]["path"])
    script = f'bbh-robust() {{ "{sys.executable}" -m bbh_robust "$@"; }}\n{STEPS["Run the gate"]["run"]}'
    secrets = dict.fromkeys(STEPS["Run the gate"]["env"], "made-up-for-this-test")
    env = os.environ | JOB["env"] | secrets | {"OPENAI_BASE_URL": server.url, "GITHUB_STEP_SUMMARY": "summary.md"}
    gate = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True)
    subprocess.run(["bash", "-ec", STEPS["Show the report"]["run"]], cwd=folder, env=env, check=True)
    return gate


def test_a_good_model_passes_early_and_a_pull_request_pays_for_nothing_again(server, in_tmp):
    answer = oracle(quiet=True, **FEWER_QUESTIONS)
    server.script = lambda call: answer(call.prompt)
    assert run_job(in_tmp / "main", server).returncode == 0
    paid = len(server.calls)
    assert 0 < paid < 2 * FEWER_QUESTIONS["limit"]
    assert run_job(in_tmp / "pull-request", server, cache=in_tmp / "main").returncode == 0
    assert len(server.calls) == paid
    assert "passed" in (in_tmp / "pull-request/summary.md").read_text(encoding="utf-8").lower()


def test_an_undecided_gate_fails_the_job_and_says_how_to_go_on(server, in_tmp):
    server.script = lambda call: completion("Answer: Yes", usage=(1000, 4_000_000))  # Two dollars a reply.
    gate = run_job(in_tmp / "pull-request", server)
    assert (gate.returncode, "::error title=The gate is undecided::" in gate.stdout) == (4, True)


def test_the_base_branch_saves_a_cache_that_pull_requests_restore():
    events = WORKFLOW[True]  # YAML 1.1 reads the key `on` as true.
    assert ("pull_request" in events, events["push"]["branches"], SAVE["if"]) == (True, ["main"], "always()")
    assert SAVE["with"]["key"].startswith(RESTORE["with"]["restore-keys"])
