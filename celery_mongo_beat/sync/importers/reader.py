"""From another scheduler's records to declarations. A record that cannot be used is a note."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from celery_mongo_beat.errors import ValidationError, invalid, printable, show, suggestion
from celery_mongo_beat.model.definition import define
from celery_mongo_beat.model.schedule import IMPORT
from celery_mongo_beat.model.values import ZONE
from celery_mongo_beat.model.when.base import read_key
from celery_mongo_beat.sync.declarations import Declarations, Declared
from celery_mongo_beat.sync.importers import celerybeat_mongo, django_celery_beat, redbeat
from celery_mongo_beat.sync.importers.entry import Record

KINDS = ("celerybeat-mongo", "redbeat", "django-celery-beat")

_BUILT_IN = "celery.backend_cleanup"


@dataclass
class Imported:
    declarations: Declarations = field(default_factory=Declarations)
    notes: list[str] = field(default_factory=list)


def read_scheduler(
    kind: str,
    source: str,
    timezone: str | None,
    *,
    collection: str | None = None,
    database: str | None = None,
    key_prefix: str | None = None,
) -> Imported:
    """`timezone` is the old app's. Pass the result's declarations to `Schedules.reconcile`."""
    if kind not in KINDS:
        raise ValidationError(
            f"expected one of {', '.join(KINDS)}, got {show(kind)}{suggestion(kind, KINDS)}"
        )
    if kind != "celerybeat-mongo" and (collection or database):
        raise invalid(
            "goes only with celerybeat-mongo", "--collection" if collection else "--database"
        )
    if kind != "redbeat" and key_prefix is not None:
        raise invalid("goes only with redbeat", "--key-prefix")
    zone = read_key("timezone", ZONE.read, timezone) if timezone else None
    if kind == "celerybeat-mongo":
        return _declared(celerybeat_mongo.records(source, database, collection), zone)
    if kind == "redbeat":
        return _declared(redbeat.records(source, key_prefix), zone)
    return _declared(django_celery_beat.records(source), zone)


def _declared(records: Iterable[Record], timezone: str | None) -> Imported:
    imported = Imported()
    schedules = imported.declarations.schedules
    if timezone is None:
        imported.notes.append("the app's time zone is not known; name it with --timezone")
    for name, read in records:
        try:
            if name == _BUILT_IN:
                raise ValueError("beat adds it by itself where the result backend needs it")
            if name in schedules:
                raise ValueError("an earlier entry has the same name")
            entry = read()
            definition = define(name, entry.keys, timezone)
        except ValidationError as error:
            causes = (str(problem).removeprefix(f"{name}.") for problem in error.problems)
            remarks = [f"not imported: {'; '.join(causes)}"]
        except (ValueError, ArithmeticError, RecursionError) as error:
            remarks = [f"not imported: {error}"]
        else:
            schedules[name] = Declared(
                definition, IMPORT, progress=entry.progress, paused=not entry.enabled
            )
            remarks = entry.notes
        imported.notes += [printable(f"{name[:200]}: {remark}") for remark in remarks]
    return imported
