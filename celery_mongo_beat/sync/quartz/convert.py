"""From Quartz files to one file of ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from celery_mongo_beat.errors import Problem, ValidationError, problems_of
from celery_mongo_beat.model.keys import NAME
from celery_mongo_beat.model.when.base import read_key
from celery_mongo_beat.sync.file_patterns import File, find_files
from celery_mongo_beat.sync.quartz.assembly import Assembly
from celery_mongo_beat.sync.quartz.jobs import Contents, given
from celery_mongo_beat.sync.quartz.synchronizer import SynchronizerFile
from celery_mongo_beat.sync.quartz.task_names import TaskNames
from celery_mongo_beat.sync.quartz.xml_format import XmlFile
from celery_mongo_beat.sync.quartz.zones import iana_name
from celery_mongo_beat.sync.yaml_writer import dump_document

_LARGEST = 32 * 2**20
_BEFORE_XML = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte order marks and white space


@dataclass(frozen=True)
class Conversion:
    yaml: str
    notes: list[str]  # what could not be carried over; also comments at the top of `yaml`


def convert_files(
    paths: Sequence[str], task_map: Mapping[str, str] | None = None, timezone: str | None = None
) -> Conversion:
    """`task_map` is from full or short class names to tasks. `timezone` is the Quartz host's."""
    if not paths:
        raise ValidationError("no file to convert: name one")
    zone = iana_name(timezone) if timezone else None
    task_map = task_map or {}
    tasks = TaskNames({name: read_key(name, NAME.read, task) for name, task in task_map.items()})
    contents = Contents()
    files, problems = find_files(paths)
    for file in files:
        try:
            _read(file, contents, zone)
        except ValueError as error:
            problems += [
                Problem(p.path, p.message, p.place or file.name) for p in problems_of(error)
            ]
    if problems:
        raise ValidationError(problems)
    schedules = Assembly(contents, tasks, zone).schedules()
    notes = contents.notes + tasks.notes()
    if zone is None and any("timezone" not in each.keys for each in contents.triggers):
        notes.append(
            "triggers without a zone use the app's, where Quartz used its machine's; "
            "name that with --timezone"
        )
    return Conversion(dump_document({**given(timezone=zone), "schedules": schedules}, notes), notes)


def _read(file: File, contents: Contents, timezone: str | None) -> None:
    data = file.read()
    if len(data) > _LARGEST:
        raise ValueError(f"is over {_LARGEST >> 20} MiB; split it")
    start = data.lstrip(_BEFORE_XML)[:1]
    if not start:
        raise ValueError("is empty; expected Quartz XML or quartz-job-synchronizer YAML")
    before = len(contents.jobs), len(contents.triggers), len(contents.notes)
    if start == b"<":
        XmlFile(file.name, contents, timezone).read(data)
    else:
        SynchronizerFile(file.name, contents).read(data)
    if before == (len(contents.jobs), len(contents.triggers), len(contents.notes)):
        contents.note(file.name, "is empty: it defines no job and no trigger")
