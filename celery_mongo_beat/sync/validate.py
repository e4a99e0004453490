"""Every check on files that needs no database."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from celery_mongo_beat.errors import Problem, ValidationError, problems_of
from celery_mongo_beat.model.values import whole_milliseconds
from celery_mongo_beat.routing import Defaults, defaults_of
from celery_mongo_beat.settings import Settings, read_settings, written_in
from celery_mongo_beat.sync.chains import chain_problems
from celery_mongo_beat.sync.declarations import Declarations
from celery_mongo_beat.sync.editor import Editor
from celery_mongo_beat.sync.file_reader import FileReader, in_order
from celery_mongo_beat.sync.files import read_all, rename_problems
from celery_mongo_beat.sync.task_checks import TaskChecks


def validate_files(
    patterns: Sequence[str], app: Any = None, allow_tasks: Collection[str] | None = None
) -> Declarations:
    """Raises one ValidationError with every fault. An `app` must have its tasks imported."""
    settings = _offline_settings(app)
    defaults = Defaults(None, None) if app is None else defaults_of(app)
    if not (patterns := patterns or settings.files):
        raise ValidationError("no file to validate: name one, or set mongo_beat_files")
    allowed = settings.allow_tasks if allow_tasks is None else allow_tasks
    reader = read_all(patterns, defaults.timezone, allowed)
    declarations = reader.declarations
    found = [*_schedule_problems(reader, settings, defaults), *_chain_problems(reader)]
    problems = [*reader.problems, *rename_problems(declarations), *map(declarations.placed, found)]
    if problems:
        raise ValidationError(in_order(problems))
    return declarations


def _offline_settings(app: Any) -> Settings:
    written = {} if app is None else written_in(app)
    return read_settings(written | {"url": "mongodb://", "app": "offline"})


def _schedule_problems(
    reader: FileReader, settings: Settings, defaults: Defaults
) -> Iterator[Problem]:
    declarations = reader.declarations
    # A faulty calendar is reported where it stands, and not again by each of its users.
    calendars = {name: {"dates": ["1970-01-01"]} for name in reader.names("calendars")}
    calendars |= {name: each.keys for name, each in declarations.calendars.items()}
    editor = Editor(settings, defaults, whole_milliseconds(datetime.now(UTC)), calendars, ())
    tasks = None if defaults.app is None else TaskChecks(defaults.app, declarations)
    for name, declared in declarations.schedules.items():
        try:
            editor.create(name, declared)
        except ValueError as error:
            yield from problems_of(error, name)
        if tasks:
            yield from tasks.problems(name)


def _chain_problems(reader: FileReader) -> list[Problem]:
    declared, names = reader.declarations.schedules, reader.names("schedules")
    parents = {name: children for name, each in declared.items() if (children := each.children)}
    return chain_problems(parents, lambda wanted: dict.fromkeys(names & set(wanted), ()), names)
