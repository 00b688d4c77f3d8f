import pytest


@pytest.fixture(autouse=True)
def no_real_data(monkeypatch):
    monkeypatch.delenv("RECBOOK_DATA", raising=False)


@pytest.fixture
def root(pytestconfig):
    return pytestconfig.rootpath


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("RECBOOK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
