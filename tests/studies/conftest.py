import pytest


@pytest.fixture
def few_shoes(monkeypatch):
    """For tests that start from an empty cache, whose time would go on drawing and embedding images."""
    for name, value in {"DEMO_ITEMS": 400, "AXES_FROM": 8, "N_WORDINGS": 2}.items():
        monkeypatch.setattr(f"lib.studies.shoes.{name}", value)
