"""Turns one declaration into a stored schedule, given what else its app has."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from celery_mongo_beat.errors import invalid, show, suggestion
from celery_mongo_beat.model import codec, edits
from celery_mongo_beat.model.edits import Edit
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.rules import read_rules
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.model.stored import Pause
from celery_mongo_beat.routing import Defaults, outside
from celery_mongo_beat.settings import Settings
from celery_mongo_beat.sync import handover
from celery_mongo_beat.sync.declarations import Declared, Progress


@dataclass
class Editor:
    settings: Settings
    defaults: Defaults
    now: datetime
    calendars: Mapping[str, Keys]
    pauses: tuple[Pause, ...]
    managed: bool = False
    _embedded: dict[tuple[str, ...], str] = field(default_factory=dict)

    def create(self, name: str, declared: Declared) -> Schedule:
        definition = declared.definition
        queue = self._queue(declared)
        schedule = Schedule(
            app=self.settings.app,
            name=name,
            uid=secrets.token_hex(12),
            definition=definition,
            source=declared.source,
            queue=queue,
            created_at=self.now,
            managed=self.managed,
            provisional=self.defaults.timezone is None,
            calendars=self._calendars(definition.rules),
        )
        schedule = edits.started(schedule, self.now, self.settings.misfire_threshold)
        for pause in self.pauses:
            if pause.covers(definition.group, queue):
                schedule = edits.paused(schedule, pause.by, self.now, pause.reason)
        if declared.progress:
            schedule = handover.placed(schedule, declared.progress, self.now)
            return handover.switched(Edit(schedule), bool(declared.paused), self.now).schedule
        return edits.paused(schedule, "user", self.now) if declared.paused else schedule

    def revise(self, old: Schedule, declared: Declared) -> Edit:
        """Returns `old` itself if nothing differs."""
        if declared.progress:
            return self._reimported(old, declared, declared.progress)
        same = old.definition.same_as(declared.definition)
        # Without the app's code, a queue that its router once chose is the best one known.
        keep_queue = same and self.defaults.app is None
        new = old._replace(
            definition=old.definition if same else declared.definition,
            source=declared.source,
            managed=self.managed or (old.managed and old.source == declared.source),
            provisional=old.provisional and self.defaults.timezone is None,
            queue=old.queue if keep_queue else self._queue(declared),
            calendars=self._calendars(declared.definition.rules),
        )
        edit = Edit(new)
        if not same or new.calendars != old.calendars:
            edit = edits.revised(old, new, self.now, self.settings.misfire_threshold)
        if new.definition.group != old.definition.group:
            edit = self._regrouped(edit)
        if declared.paused:
            edit = Edit(edits.paused(edit.schedule, "user", self.now), edit.skips)
        elif declared.paused is not None:
            edit = self._resumed(edit, "user")
        return edit

    def recalendar(self, old: Schedule) -> Edit:
        """For a schedule that is not being declared, but whose calendar is."""
        new = old._replace(calendars=self._calendars(old.definition.rules))
        if new == old:
            return Edit(old)
        return edits.revised(old, new, self.now, self.settings.misfire_threshold)

    def _reimported(self, old: Schedule, declared: Declared, progress: Progress) -> Edit:
        edit = self.revise(old, declared._replace(progress=None, paused=None))
        if codec.same(old.definition.rules, declared.definition.rules):
            edit = Edit(handover.caught_up(edit.schedule, progress, self.now), edit.skips)
        elif not handover.is_ahead(old, progress):
            # The replaced trigger's slots were the other scheduler's to run, so we owe none.
            schedule = edit.schedule._replace(pending=old.pending)
            edit = Edit(handover.placed(schedule, progress, self.now))
        return handover.switched(edit, bool(declared.paused), self.now)

    def _regrouped(self, edit: Edit) -> Edit:
        schedule = edit.schedule
        for pause in self.pauses:
            if pause.group and pause.covers(schedule.definition.group, schedule.queue):
                return Edit(edits.paused(schedule, pause.by, self.now, pause.reason), edit.skips)
        return self._resumed(edit, "group")

    def _resumed(self, edit: Edit, by: str) -> Edit:
        schedule, skips = edits.resumed(edit.schedule, self.now, by)
        return Edit(schedule, edit.skips + skips)

    def _queue(self, declared: Declared) -> str | None:
        definition = declared.definition
        payload = codec.decode(definition.payload, keep_unknown=True)
        queue = self.defaults.queue_for(definition.task, payload)
        if why := outside(queue, self.settings.queues):
            raise invalid(f"{why}, so none of this app's beats would send it", "queue")
        return queue or next(iter(self.settings.queues), None)

    def _calendars(self, rules: str) -> str | None:
        names = read_rules(rules).calendar_names
        if names and names not in self._embedded:
            for name in names:
                if name not in self.calendars:
                    hint = suggestion(name, self.calendars)
                    raise invalid(f"no calendar is named {show(name)}{hint}", "calendar")
            self._embedded[names] = codec.encode({n: _exclusions(self.calendars[n]) for n in names})
        return self._embedded.get(names)


def _exclusions(calendar: Keys) -> Keys:
    return {key: calendar[key] for key in sorted(calendar) if key != "description"}
