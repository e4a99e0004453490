import os
import sys
import zipfile

import pytest

from celery_mongo_beat.sync.files import fingerprint, read_files
from tests.sync.files.support import problems, write


def one(name):
    return f"schedules: {{{name}: {{task: t}}}}"


def publish(volume, version, text):
    """Updates a folder as the kubelet updates a ConfigMap's."""
    os.utime(write(volume / f"..{version}" / "s.yaml", text), (0, 0))
    (volume / "..data_tmp").symlink_to(f"..{version}")
    (volume / "..data_tmp").replace(volume / "..data")
    if not (volume / "s.yaml").is_symlink():
        (volume / "s.yaml").symlink_to("..data/s.yaml")


def test_a_file_matched_in_several_ways_is_read_once(here):
    write(here / "conf/a.yaml", one("a"))
    write(here / "conf/[b].yaml", "schedules: {}")
    (here / "link.yaml").symlink_to("conf/a.yaml")
    read = read_files(["conf/[b].yaml", "./conf/a.yaml", "**/*.yaml"], None)
    assert list(read.schedules) == ["a"]
    assert read.sources == {f"file:{here}/conf/a.yaml", f"file:{here}/conf/[b].yaml"}


def test_a_config_map_keeps_its_source_and_shows_its_swap(here):
    patterns = ["**/*.yaml"]
    publish(here, 1, one("a"))
    before = fingerprint(patterns)
    publish(here, 2, one("b"))
    assert fingerprint(patterns) != before
    read = read_files(patterns, None)
    assert (list(read.schedules), read.sources) == (["b"], {f"file:{here}/s.yaml"})


def test_the_fingerprint_follows_every_change_and_never_raises(here):
    patterns = ["*.yaml", "missing.yml", "no_such_package:s.yaml", "nul\0"]
    seen = []
    for change in (
        lambda: None,
        lambda: write(here / "a.yaml", one("a")),
        lambda: write(here / "a.yaml", one("longer")),
        lambda: write(here / "b.yaml", one("b")),
        (here / "a.yaml").unlink,
    ):
        change()
        assert fingerprint(patterns) not in seen
        seen.append(fingerprint(patterns))
        assert fingerprint(patterns) == seen[-1]


def test_each_pattern_that_leads_nowhere_is_reported(here):
    write(here / "conf/schedules.yaml", one("a"))
    os.mkfifo(here / "pipe")
    patterns = ["*.yml", "no_such_package:s.yaml", "conf/schedules.yml", "conf", "pipe"]
    assert problems(read_files, patterns, None) == [
        "*.yml: no file matches this pattern",
        "no_such_package:s.yaml: the package 'no_such_package' cannot be imported: "
        "No module named 'no_such_package'",
        "conf/schedules.yml: no such file; did you mean 'schedules.yaml'?",
        "conf: is a folder; name its files, as in conf/*.yaml",
        "pipe: is not a regular file",
    ]


@pytest.fixture
def importable(here, monkeypatch):
    monkeypatch.syspath_prepend(here)
    monkeypatch.syspath_prepend(here / "bundle.zip")
    yield here
    sys.modules.pop("shop_files", None)


@pytest.mark.parametrize("marker", ["__init__.py", "namespace.txt"])
@pytest.mark.parametrize("pattern", ["shop_files:conf/s.yaml", "shop_files:conf/*.yaml"])
def test_a_package_resource_has_one_name_wherever_it_is_installed(importable, marker, pattern):
    write(importable / "shop_files" / marker, "")
    write(importable / "shop_files/conf/s.yaml", one("a"))
    assert read_files([pattern], None).schedules["a"].source == "file:shop_files:conf/s.yaml"


def test_a_resource_may_lie_in_a_zip_file(importable):
    with zipfile.ZipFile(importable / "bundle.zip", "w") as bundle:
        bundle.writestr("shop_files/__init__.py", "")
        bundle.writestr("shop_files/s.yaml", one("a"))
    sys.path_importer_cache.pop(str(importable / "bundle.zip"), None)
    assert list(read_files(["shop_files:s.yaml"], None).schedules) == ["a"]
