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
from celery_mongo_beat.model.schedule import Cursor, Schedule, slot_after
from celery_mongo_beat.model.stored import Pause
from celery_mongo_beat.routing import Defaults, outside
from celery_mongo_beat.settings import Settings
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
        if declared.paused:
            schedule = edits.paused(schedule, "user", self.now)
        return _caught_up(schedule, declared.progress) if declared.progress else schedule

    def revise(self, old: Schedule, declared: Declared) -> Edit:
        """Returns `old` itself if nothing differs."""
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
        if declared.progress and _is_news(old, declared.progress):
            edit = Edit(_caught_up(edit.schedule, declared.progress), edit.skips)
        return edit

    def recalendar(self, old: Schedule) -> Edit:
        """For a schedule that is not being declared, but whose calendar is."""
        new = old._replace(calendars=self._calendars(old.definition.rules))
        if new == old:
            return Edit(old)
        return edits.revised(old, new, self.now, self.settings.misfire_threshold)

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


def _is_news(schedule: Schedule, progress: Progress) -> bool:
    """Whether the other scheduler has run it since we last did, or last heard."""
    theirs, ours = progress.last_run_at, schedule.last_run_at
    return theirs is not None and (ours is None or theirs > ours)


def _caught_up(schedule: Schedule, progress: Progress) -> Schedule:
    cursors: list[Cursor] = []
    for cursor in schedule.cursors:
        trigger = schedule.rules.triggers[cursor.trigger]
        runs = progress.run_count if trigger.max_runs else 0
        if progress.since:
            # An interval runs on from the last run; a rule that states its start keeps to that.
            own_start = trigger.start_at and trigger.start_at > progress.since
            anchor = progress.since if cursor.anchor and not own_start else cursor.anchor
            cursor = Cursor(cursor.trigger, slot_after(trigger, anchor, progress.since), anchor)
        ended = progress.finished or (trigger.max_runs is not None and runs >= trigger.max_runs)
        slot = None if ended else cursor.slot
        cursors.append(cursor._replace(slot=slot, runs=runs, last=progress.last_run_at))
    return schedule._replace(
        cursors=tuple(cursors),
        last_run_at=progress.last_run_at,
        run_count=max(progress.run_count, schedule.run_count),
    )
