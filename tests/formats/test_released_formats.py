"""What users stored with a release must open in every later one. Never change the files beside this one."""

import json
import shutil
from pathlib import Path

import pytest

import bbh_robust

pytestmark = pytest.mark.parametrize("version", ["v1", "v2"])


@pytest.fixture
def stored(version, in_tmp, isolated_home):
    source = Path(__file__).with_name(version)
    shutil.copy(source / "replies.sqlite", isolated_home)
    return Path(shutil.copytree(source / "run", in_tmp / "run"))


def test_a_run_folder_opens_whole(stored):
    then = json.loads((stored / "report.json").read_bytes())["results"]
    report = bbh_robust.report(stored)
    now = json.loads((stored / "report.json").read_bytes())["results"]
    for old, new in zip(then, now, strict=True):
        assert old.keys() <= new.keys()
        assert all(old[name] == new[name] for name in ("model", "perturbation", "task", "n", "passed", "drop"))
    assert report.explanation.findings[0].blamed
    assert bbh_robust.report(stored, metric="string").results == report.results


@pytest.mark.parametrize("upgrade", [{"protect": "strict"}, {"out": "run"}, {"baseline": "run"}])
def test_no_stored_reply_would_be_paid_for_again(version, stored, upgrade):
    """The run names no level, so it was made with strict. Each of the manual's upgrade steps keeps that."""
    settings = json.loads((stored / "run.json").read_bytes())["settings"]
    assert ("protect" not in settings) == (version == "v1")
    (estimate,) = bbh_robust.estimate(**settings | upgrade)  # Calls nobody.
    assert (estimate.calls, estimate.stored) == (0, len(list(bbh_robust.load(stored).cases())))
