"""The YAML of quartz-job-synchronizer."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from celery_mongo_beat.errors import Problem, ValidationError, show, suggestion
from celery_mongo_beat.model.keys import FLAG, Keys
from celery_mongo_beat.model.when.base import read_key
from celery_mongo_beat.sync.quartz.jobs import (
    DEFAULT_GROUP,
    Contents,
    Dependency,
    Job,
    JobTrigger,
    QuartzKey,
    given,
)
from celery_mongo_beat.sync.quartz.zones import iana_name
from celery_mongo_beat.sync.yaml_reader import Items, Map, load

_KNOWN = {
    "the file": "schedule options",
    "options": "groups-to-delete",
    "group": "group jobs",
    "job": "job-name job-class description recover durable job-data-map triggers dependencies",
    "trigger": "name trigger-name trigger-group description expressions time-zone "
    "misfire-execution priority job-data-map",
    "dependency": "name child-job-name child-job-group ignore-parent-error seconds-delay "
    "not-before priority job-data-map",
}
_ZONED_TIME = re.compile(r"([0-9]{1,2}(?::[0-9]{2}){1,2}(?:\s?[AaPp][Mm]\b)?)\s*(.*)")


class SynchronizerFile:
    def __init__(self, name: str, contents: Contents) -> None:
        self._name = name
        self._contents = contents

    def read(self, data: bytes) -> None:
        document = load(data, self._name)
        if document.problems:
            raise ValidationError(document.problems)
        top = document.value
        if not (isinstance(top, Map) and top.keys() & {"schedule", "options"}):
            ours = isinstance(top, Map) and "schedules" in top
            message = (
                "is already in celery-mongo-beat's format"
                if ours
                else "expected Quartz XML, or quartz-job-synchronizer YAML with the key `schedule`"
            )
            raise ValidationError([Problem((), message, self._name)])
        self._check_keys(top, "the file")
        self._each(top, "options", "options", self._options)
        self._each(top, "schedule", "group", self._group)

    def _each(self, parent: Map, key: str, what: str, read: Callable[[Map, str], None]) -> None:
        value: Any = parent.get(key)
        for index, item in enumerate(_listed(value)):
            line = value.lines[index] if isinstance(value, Items) else parent.lines[key]
            place = f"{self._name}:{line}"
            try:
                if not isinstance(item, Map):
                    raise ValueError(f"expected keys with values, got {show(item)}")
                self._check_keys(item, what)
                read(item, place)
            except ValueError as error:
                self._contents.leave_out(place, f"this {what}", error)

    def _check_keys(self, item: Map, what: str) -> None:
        known = _KNOWN[what].split()
        for key in item:
            if key not in known:
                place, cause = f"{self._name}:{item.lines[key]}", "unknown key"
                self._contents.leave_out(place, show(key), cause + suggestion(key, known))

    def _options(self, item: Map, place: str) -> None:
        if groups := item.get("groups-to-delete"):
            cause = "a sync removes whatever its file no longer declares"
            self._contents.leave_out(place, f"groups-to-delete {show(_listed(groups))}", cause)

    def _group(self, item: Map, _place: str) -> None:
        group = _text(item, "group") or DEFAULT_GROUP
        self._each(item, "jobs", "job", partial(self._job, group=group))

    def _job(self, item: Map, place: str, group: str) -> None:
        key = QuartzKey(group, _required(item, "job-name"))
        keys = given(
            description=_text(item, "description"),
            kwargs=item.get("job-data-map"),
            recover=_flag(item, "recover") or None,
        )
        self._contents.add_job(Job(key, place, _required(item, "job-class"), keys))
        self._each(item, "triggers", "trigger", partial(self._trigger, job=key))
        self._each(item, "dependencies", "dependency", partial(self._link, parent=key))

    def _trigger(self, item: Map, place: str, job: QuartzKey) -> None:
        name = _text(item, "name") or _text(item, "trigger-name")
        expressions = _listed(item.get("expressions"))
        if not expressions:
            raise ValueError("expressions is missing")
        keys = given(
            cron=expressions[0] if len(expressions) == 1 else expressions,
            timezone=iana_name(_text(item, "time-zone") or "UTC"),
            misfire=None if _flag(item, "misfire-execution") else "skip",
            priority=_number(item, "priority"),
            kwargs=item.get("job-data-map"),
        )
        key = QuartzKey(_text(item, "trigger-group") or job.group, name)
        self._contents.triggers.append(
            JobTrigger(key, place, job, _text(item, "description"), keys)
        )

    def _link(self, item: Map, place: str, parent: QuartzKey) -> None:
        group = _text(item, "child-job-group") or parent.group
        child = QuartzKey(group, _required(item, "child-job-name"))
        keys = given(
            on="always" if _flag(item, "ignore-parent-error") else None,
            priority=_number(item, "priority"),
            kwargs=item.get("job-data-map"),
        )
        if written := _text(item, "not-before"):  # It overrides the delay.
            match = _ZONED_TIME.fullmatch(written)
            if match is None:
                raise ValueError(f"not-before: expected HH:MM and a zone, got {show(written)}")
            keys |= {"not_before": match[1], "timezone": iana_name(match[2] or "UTC")}
        elif delay := _number(item, "seconds-delay"):
            keys["delay"] = delay
        self._contents.dependencies.append(Dependency(place, parent, child, keys))


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return list(value)
    return [] if value is None else [value]


def _text(item: Keys, key: str) -> str:
    value = item.get(key)
    if isinstance(value, dict | list):
        raise ValueError(f"{key}: expected text, got {show(value)}")
    return "" if value is None else str(value).strip()


def _required(item: Keys, key: str) -> str:
    if text := _text(item, key):
        return text
    raise ValueError(f"{key} is missing")


def _flag(item: Keys, key: str) -> bool:
    return bool(read_key(key, FLAG.read, item.get(key) or False))


def _number(item: Keys, key: str) -> Any:
    """The synchronizer also takes a number in quotes. Anything else is refused later."""
    value = item.get(key)
    return int(value) if isinstance(value, str) and re.fullmatch("-?[0-9]{1,9}", value) else value
