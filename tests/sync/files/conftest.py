import pytest

from tests.sync.files.support import Site


@pytest.fixture
def site(mongo_url, database, tmp_path):
    return Site(mongo_url, database, tmp_path)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory, so that messages name files briefly."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
