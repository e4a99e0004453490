"""The JSON Schema of a file, for editors. `python -m celery_mongo_beat.sync.schema` prints it."""

import json
from typing import Any

from celery_mongo_beat.model.schedule_keys import SCHEDULE_KEYS
from celery_mongo_beat.sync.file_keys import EXTENSION, FILE_KEYS


def json_schema() -> dict[str, Any]:
    # Through JSON for a deep copy: the tables share their schemas.
    schema = json.loads(json.dumps(FILE_KEYS.kind.schema))
    sections = schema["properties"]
    schedule = sections["schedules"]["additionalProperties"]
    shared = {name: schedule["properties"][name] for name in SCHEDULE_KEYS}
    for table in (schedule, sections["defaults"]):
        table["properties"] |= {name: {"$ref": f"#/definitions/{name}"} for name in shared}
    _allow_merging(sections)
    _allow_merging(shared)
    has_task = {"additionalProperties": {"anyOf": [{"required": ["task"]}, {"required": ["<<"]}]}}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "celery-mongo-beat schedules",
        **schema,
        "patternProperties": {f"^{EXTENSION}": {"description": "A place for anchors."}},
        "anyOf": [{"required": ["schedules"]}, {"required": ["calendars"]}],
        "if": {"required": ["defaults"]},
        "else": {"properties": {"schedules": has_task}},
        # A null takes a default away.
        "definitions": {
            name: {"description": each.pop("description"), "anyOf": [each, {"type": "null"}]}
            for name, each in shared.items()
        },
    }


def _allow_merging(schema: Any) -> None:
    """Some editors check a file with its `<<` keys still in place."""
    if isinstance(schema, dict):
        if schema.get("additionalProperties") is False:
            schema["properties"]["<<"] = {}
        schema = list(schema.values())
    for each in schema if isinstance(schema, list) else ():
        _allow_merging(each)


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
