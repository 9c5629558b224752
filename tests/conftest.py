import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder that holds bbh/, bbeh/ and replies/."""
    folder = os.environ.get("BBH_ROBUST_TEST_DATA")
    if not folder:
        pytest.skip("needs reference data: set BBH_ROBUST_TEST_DATA (see docs/architecture.md)")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def isolated_home(tmp_path_factory, monkeypatch):
    """No test reads the user's own store or downloads, or reaches a dataset's host."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("BBH_ROBUST_HOME", str(home))
    monkeypatch.setenv("BBH_ROBUST_OFFLINE", "1")
    return home
