import sys

import pytest


@pytest.fixture(autouse=True)
def no_real_data(monkeypatch):
    monkeypatch.delenv("RECBOOK_DATA", raising=False)


@pytest.fixture(autouse=True, scope="module")
def none_for_a_modules_fixtures(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name != "benchmarks":
            patch.delenv("RECBOOK_DATA", raising=False)
        yield


@pytest.fixture
def root(pytestconfig):
    return pytestconfig.rootpath


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("RECBOOK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def mine(monkeypatch, tmp_path):
    """Where a user's `mine.py` goes: in the current folder, and not yet imported."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RECBOOK_STARTED_IN", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    return tmp_path / "mine.py"
