"""The manual's examples run, its links lead somewhere, and the tests that it names exist."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from celery_mongo_beat import Schedules
from celery_mongo_beat.model.schedule_keys import SCHEDULE_KEYS
from celery_mongo_beat.settings import Settings, settings_of

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
RUNNABLE = [
    "schedules",
    "runs",
    "apps",
    "settings",
    "metrics",
    "triggers",
    "calendars",
    "deployment",
]


def python_in(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize("name", RUNNABLE)
def test_a_pages_examples_run(name, make_app):
    app = make_app(timezone="UTC")
    names = {"app": app, "schedules": Schedules(app), "__name__": name}
    examples = python_in(ROOT / "docs" / f"{name}.md")

    for example in examples:
        exec(example, names)

    assert examples
    assert settings_of(app).app == "proj"


def test_the_readmes_project_runs(project, mongo_url, broker_url):
    first, second = python_in(ROOT / "README.md")[:2]
    code = first.replace("redis://localhost:6379/0", broker_url)
    p = project(code.replace("mongodb://localhost:27017/scheduling", mongo_url), name="tasks")
    p.beat()
    worker = p.worker()

    exec(second.replace("from tasks import app", ""), {"app": p.app})

    worker.assert_log_exists("Hello, world")
    worker.assert_log_exists("Hello, again")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    assert [name for name in re.findall(r"`(test_\w+)`", text) if f"def {name}(" not in tests] == []


def test_every_key_and_setting_is_described():
    keys = "".join((ROOT / "docs" / f"{name}.md").read_text() for name in ("schedules", "triggers"))
    settings = (ROOT / "docs" / "settings.md").read_text()

    assert [key for key in SCHEDULE_KEYS if f"`{key}" not in keys] == []
    assert [each.name for each in fields(Settings) if f"`{each.name}`" not in settings] == []
