from typing import Any, NamedTuple

import pytest
import yaml

from celery_mongo_beat.sync.quartz import convert_files
from celery_mongo_beat.sync.validate import validate_files


class Converted(NamedTuple):
    schedules: dict[str, Any]
    notes: str
    path: str


@pytest.fixture
def convert(tmp_path):
    """Converts texts, under names that give no format away, and validates the result."""

    def run(*texts, **options):
        paths = [tmp_path / f"jobs{number}" for number, _ in enumerate(texts, 1)]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        conversion = convert_files(list(map(str, paths)), **options)
        output = tmp_path / "converted.yaml"
        output.write_text(conversion.yaml, encoding="utf-8")
        validate_files([str(output)])
        schedules = yaml.safe_load(conversion.yaml)["schedules"]
        return Converted(schedules, "\n".join(conversion.notes), str(output))

    return run
