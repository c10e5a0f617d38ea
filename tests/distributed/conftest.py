import pytest
from inline_cluster import use_inline_cluster


@pytest.fixture
def inline_options(monkeypatch):
    """The keywords of `train` and `load` for a cluster whose tasks run in this process."""
    return use_inline_cluster(monkeypatch)
