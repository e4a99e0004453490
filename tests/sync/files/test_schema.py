import json
import re
from importlib import resources
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from celery_mongo_beat.sync.files import read_text
from celery_mongo_beat.sync.schema import json_schema
from celery_mongo_beat.sync.yaml_reader import load
from tests.sync.files.support import EVERY_KEY

ROOT = Path(__file__).parents[3]
SHIPPED = json.loads((resources.files("celery_mongo_beat") / "schedules.schema.json").read_bytes())


def schema_faults(text):
    document = load(text.encode(), "f.yaml").value
    return [error.message for error in Draft7Validator(SHIPPED).iter_errors(document)]


def published():
    """Other YAML, such as a Compose file or a fragment, has no `schedules` at its top."""
    texts = [(path.name, path.read_text("utf-8")) for path in ROOT.glob("examples/**/*.yaml")]
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        blocks = re.findall(r"^```yaml\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        texts += [(page.name, block) for block in blocks]
    ours = re.compile("^(schedules|calendars):", re.M)
    return [pytest.param(text, id=name) for name, text in sorted(texts) if ours.search(text)]


def test_the_shipped_schema_is_current():
    Draft7Validator.check_schema(SHIPPED)
    advice = "python -m celery_mongo_beat.sync.schema > celery_mongo_beat/schedules.schema.json"
    assert json_schema() == SHIPPED, advice


@pytest.mark.parametrize("text", published())
def test_every_published_example_passes_and_loads(text):
    assert schema_faults(text) == []
    assert read_text(text, "example.yaml", "UTC", ["celery.backend_cleanup"]).sources


def test_every_key_and_its_export_pass(site):
    site.schedules.sync(EVERY_KEY)
    assert schema_faults(EVERY_KEY.read_text("utf-8")) == []
    assert schema_faults(site.schedules.export()) == []


@pytest.mark.parametrize(
    "text",
    [
        "timezone: UTC",
        "schedules: {a: {every: 1h}}",
        "schedules: {a: {task: t, crn: x}}",
        "schedules: {a: {task: t, overlap: never}}",
        "schedules: {a: {task: t, triggers: {x: {evry: 1h}}}}",
    ],
)
def test_it_catches_mistakes(text):
    assert schema_faults(text)
