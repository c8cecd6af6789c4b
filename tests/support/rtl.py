"""For tests that build RTL."""

import shutil

import pytest

from conftest import BUILD

SOURCES = BUILD / "share/verbena/rtl"


@pytest.fixture(scope="session")
def cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def shared_cache(own_runtime_folder, cache_folder, monkeypatch):
    """A data path takes seconds to build, so the tests of a file that imports this share each."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_folder))


def edited_copy(folder, file, old, new):
    """Our RTL in `folder`, with one change. Returns the changed file."""
    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    text = (folder / file).read_text()
    assert text.count(old) == 1, old
    (folder / file).write_text(text.replace(old, new))
    return folder / file
