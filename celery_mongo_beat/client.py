"""`Schedules`: one app's schedules, from Python."""

import builtins
import secrets
import uuid
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from os import PathLike
from typing import Any, Self, TypedDict, Unpack

from celery_mongo_beat.errors import (
    ConflictError,
    NotFoundError,
    ValidationError,
    invalid,
    problems_of,
    show,
)
from celery_mongo_beat.model import codec, edits, lookahead
from celery_mongo_beat.model.info import ScheduleInfo, info_of
from celery_mongo_beat.model.keys import (
    FLAG,
    NAME,
    Key,
    Keys,
    Kind,
    Table,
    choice,
    one_or_more,
    text,
    whole_number,
)
from celery_mongo_beat.model.rules import end_of
from celery_mongo_beat.model.run import RUN_STATES, Run, RunRecord
from celery_mongo_beat.model.schedule import STATES, UNDECLARED, Schedule
from celery_mongo_beat.model.schedule_keys import KWARGS
from celery_mongo_beat.model.stored import Damaged, Filter, Pause
from celery_mongo_beat.model.values import MOMENT, moment
from celery_mongo_beat.routing import Defaults, defaults_of
from celery_mongo_beat.settings import read_settings, settings_of
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.schedules import Change
from celery_mongo_beat.sync import api
from celery_mongo_beat.sync.apply import Step, apply, sync_lock
from celery_mongo_beat.sync.declarations import Declarations
from celery_mongo_beat.sync.ownership import holder
from celery_mongo_beat.sync.plan import SyncPlan
from celery_mongo_beat.sync.planner import Planner

List = builtins.list  # `list` is a method below
Moment = datetime | date | str

_PAGE = 5000
_LIMIT = whole_number(1, 10**9)
_REASON = text(1000)
_FILTER_KEYS = Table(
    {
        **{key: Key(NAME, "") for key in ("group", "queue", "task", "search")},
        "source": Key(text(5000), ""),
        "state": Key(choice(*STATES), ""),
        "failing": Key(FLAG, ""),
    }
)


class Filters(TypedDict, total=False):
    """All that are given must match."""

    state: str | None
    group: str | None
    queue: str | None
    task: str | None
    source: str | None
    search: str | None  # part of the name or task, in any letter case
    failing: bool  # its latest run failed


class Schedules:
    """Needs no running beat, is cheap to make, and is safe across threads and forks."""

    def __init__(self, app: Any) -> None:
        self._app = app
        self.store = Store(settings_of(app))

    @classmethod
    def connect(cls, url: str | None = None, app_name: str | None = None, **settings: Any) -> Self:
        """Without the app's code. `settings` are named without `mongo_beat_`."""
        if app_name is None:
            raise invalid("is required: the name of the Celery app", "app_name")
        self = cls.__new__(cls)
        self._app = None
        self.store = Store(read_settings({**settings, "url": url, "app": app_name}))
        return self

    @property
    def app_name(self) -> str:
        return self.store.settings.app

    def add(self, /, name: str, *, replace: bool = False, **keys: Any) -> ScheduleInfo:
        """Store a schedule. An existing name is refused, unless `replace`."""
        self.add_many({_read("name", NAME, name): keys}, replace=replace)
        return self.get(name)

    def add_many(self, schedules: api.Many, *, replace: bool = False) -> int:
        """Takes names with their keys, or dicts with a `name`. If any is bad, none is stored."""
        defaults = self.defaults()
        declarations = api.declare_many(schedules, defaults.timezone)
        api.save(self.store, defaults, declarations, replace=replace)
        return len(declarations.schedules)

    def update(self, /, name: str, **keys: Any) -> ScheduleInfo:
        """Change the given keys and keep the rest. None removes a key."""
        with sync_lock(self.store):  # Two updates of different keys must both last.
            old = self._sound(name)
            if old.source not in UNDECLARED:
                raise ConflictError(f"{name!r} belongs to {holder(old.source)}; change it there")
            defaults = self.defaults()
            declared = api.declare(name, api.updated_keys(old.definition, keys), defaults.timezone)
            planner = Planner(self.store, defaults, Declarations({name: declared}))
            apply(planner, planner.plan())
        return self.get(name)

    def get(self, name: str) -> ScheduleInfo:
        found = self.store.schedules.page(_only(name), None, 1)
        if not found:
            raise self._not_found(name)
        return info_of(*found[0])

    def list(
        self, *, after: str | None = None, limit: int | None = None, **filters: Unpack[Filters]
    ) -> List[ScheduleInfo]:
        """In order of name. For the next page, pass the last name as `after`."""
        which = _filter(filters)
        left = 10**9 if limit is None else _read("limit", _LIMIT, limit)
        after = None if after is None else _read("after", NAME, after)
        infos: List[ScheduleInfo] = []
        while left:
            page = self.store.schedules.page(which, after, min(left, _PAGE))
            infos += [info_of(*each) for each in page]
            if len(page) < _PAGE:
                break
            after, left = infos[-1].name, left - len(page)
        return infos

    def count(self, **filters: Unpack[Filters]) -> int:
        return self.store.schedules.count(_filter(filters))

    def remove(self, name: str) -> None:
        """Its history stays until it expires."""
        stored = self._stored(name)
        if isinstance(stored, Damaged) and stored.newer:
            raise ConflictError(f"{name!r} is left alone: {stored.cause}")
        self._remove(_only(name))

    def remove_group(self, group: str) -> int:
        return self._remove(Filter(group=_read("group", NAME, group)))

    def pause(self, name: str, reason: str | None = None) -> None:
        self._sound(name)
        self.store.schedules.pause(_only(name), "user", _reason(reason), self.store.clock.now())

    def resume(self, name: str) -> None:
        """Whoever paused it. Slots that passed meanwhile are not run."""
        if self._sound(name).paused_by:
            self.store.endings.reset_failures(name)
        self._modify(name, lambda now: lambda schedule: edits.resumed(schedule, now))

    def pause_group(self, group: str, reason: str | None = None) -> int:
        """Schedules that join the group later start paused. Returns how many were paused."""
        return self._pause_many(_read("group", NAME, group), reason)

    def resume_group(self, group: str) -> int:
        """Leaves paused those that were also paused in another way."""
        return self._resume_many(_read("group", NAME, group))

    def pause_all(self, reason: str | None = None) -> int:
        return self._pause_many(None, reason)

    def resume_all(self) -> int:
        """Undoes `pause_all`, and no other pause."""
        return self._resume_many(None)

    def reset(self, name: str) -> None:
        """Take a schedule out of `error`, so that it is tried again at once."""
        self._modify(name, lambda _: lambda schedule: schedule._replace(fault=None))

    def run_now(self, name: str, kwargs: Mapping[str, Any] | None = None) -> str:
        """Ask for one extra run, also of a paused schedule. Returns its task id."""
        extra = codec.encode(_read("kwargs", KWARGS, kwargs)) if kwargs else None
        schedule, now = self._sound(name), self.store.clock.now()
        run = Run(str(uuid.uuid4()), now, now, schedule.rules.priority, "manual", kwargs=extra)
        self._queue_runs(schedule, [run])
        return run.id

    def backfill(
        self, name: str, start: Moment, end: Moment, *, dry_run: bool = False
    ) -> List[datetime]:
        """Run the past slots from `start` to `end`, both included, in order. Returns them."""
        schedule = self._sound(name)
        zone = schedule.rules.timezone
        first = moment(_read("start", MOMENT, start), zone)
        last = end_of(_read("end", MOMENT, end), zone)
        if last < first:
            raise invalid(f"{end} is before the start, {start}", "end")
        now = self.store.clock.now()
        runs = lookahead.backfill_runs(schedule, first, last, now, secrets.token_hex(8))
        if not dry_run:
            if schedule.paused_by:
                raise ConflictError(f"{name!r} is paused; resume it before a backfill")
            self._queue_runs(schedule, runs)
        return [run.slot for run in runs]

    def upcoming(self, name: str, n: int = 10) -> List[datetime]:
        """When its next runs are due. For a paused schedule, when they would be."""
        count = _read("n", whole_number(0, 10_000), n)
        return lookahead.upcoming(self._sound(name), self.store.clock.now(), count)

    def history(
        self,
        name: str | None = None,
        *,
        state: str | Iterable[str] | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        before: str | None = None,
        limit: int = 50,
    ) -> List[RunRecord]:
        """Latest slot first. For the next page, pass the last record's id as `before`."""
        states = [state] if isinstance(state, str) else List(state or ())
        zone = (self.defaults().timezone or "UTC") if since or until else "UTC"
        return self.store.runs.history(
            None if name is None else _read("name", NAME, name),
            _read("state", one_or_more(choice(*RUN_STATES), 100), states),
            moment(_read("since", MOMENT, since), zone) if since else None,
            end_of(_read("until", MOMENT, until), zone) if until else None,
            None if before is None else _read("before", NAME, before),
            _read("limit", _LIMIT, limit),
        )

    def set_calendar(self, /, name: str, **keys: Any) -> None:
        """Add or replace a calendar, and recompute the schedules that use it."""
        api.save(self.store, self.defaults(), api.declare_calendar(name, keys), replace=True)

    def calendars(self) -> dict[str, Keys]:
        return {name: each.keys for name, each in self.store.calendars.read().items()}

    def remove_calendar(self, name: str) -> None:
        with sync_lock(self.store):
            if name not in self.store.calendars.read():
                raise NotFoundError(f"app {self.app_name!r} has no calendar {show(name)}")
            if user := self.store.calendars.used_by(name):
                raise ConflictError(f"the calendar {name!r} is in use by {user!r}")
            self.store.calendars.delete([name])

    def sync(
        self,
        *files: str | PathLike[str],
        dry_run: bool = False,
        adopt: bool = False,
        progress: Step | None = None,
    ) -> SyncPlan:
        """Make the store match YAML files; by default those of `mongo_beat_files`."""
        from celery_mongo_beat.sync.files import read_files  # YAML is slow to import

        settings = self.store.settings
        if not (patterns := [*map(str, files)] or settings.files):
            raise ValidationError("no file to sync: name one, or set mongo_beat_files")
        declarations = read_files(patterns, self.defaults().timezone, settings.allow_tasks)
        return self.reconcile(declarations, dry_run=dry_run, adopt=adopt, progress=progress)

    def reconcile(
        self,
        declarations: Declarations,
        *,
        dry_run: bool = False,
        adopt: bool = False,
        progress: Step | None = None,
    ) -> SyncPlan:
        """What `sync` and the importers do once they have read their source."""
        if dry_run:
            return Planner(self.store, self.defaults(), declarations, adopt=adopt).plan()
        with sync_lock(self.store) as step:
            planner = Planner(self.store, self.defaults(), declarations, adopt=adopt)
            plan = planner.plan()
            apply(planner, plan, step, *filter(None, [progress]))
        return plan

    def export(self, **filters: Unpack[Filters]) -> str:
        """The schedules and calendars as YAML that `sync` takes back."""
        from celery_mongo_beat.sync.export import export_yaml

        return export_yaml(self.store, _filter(filters))

    def defaults(self) -> Defaults:
        """The app's zone and default queue: from its code, or as its beats recorded them."""
        if self._app is not None:
            return defaults_of(self._app)
        recorded = self.store.apps.read()
        return Defaults(recorded.timezone, recorded.default_queue)

    def _stored(self, name: str) -> Schedule | Damaged:
        stored = self.store.schedules.read([_read("name", NAME, name)]).get(name)
        if stored is None:
            raise self._not_found(name)
        return stored

    def _sound(self, name: str) -> Schedule:
        stored = self._stored(name)
        if isinstance(stored, Damaged):
            advice = "" if stored.newer else "; repair it, replace it or remove it"
            raise ConflictError(f"{name!r} cannot be used, as {stored.cause}{advice}")
        return stored

    def _not_found(self, name: str) -> NotFoundError:
        return NotFoundError(f"app {self.app_name!r} has no schedule {show(name)}")

    def _modify(self, name: str, change_at: Callable[[datetime], Change]) -> None:
        schedule, now = self._sound(name), self.store.clock.now()
        self.store.schedules.modify([schedule], change_at(now), now)

    def _queue_runs(self, schedule: Schedule, runs: List[Run]) -> None:
        if len(schedule.pending) + len(runs) > edits.MOST_PENDING_RUNS:
            raise ConflictError(
                f"{schedule.name!r} has {len(schedule.pending):,} runs waiting; "
                f"the limit is {edits.MOST_PENDING_RUNS:,}"
            )
        now = self.store.clock.now()
        self.store.schedules.modify([schedule], lambda each: edits.with_pending(each, runs), now)

    def _remove(self, which: Filter) -> int:
        schedules = self.store.schedules
        names = set(schedules.names(which))
        for parent in schedules.parents_of(names):
            if parent.name not in names:
                child = min(names.intersection(parent.rules.children))
                raise ConflictError(f"{child!r} is run by {parent.name!r}; change its `then` first")
        return schedules.delete(which)

    def _pause_many(self, group: str | None, reason: str | None) -> int:
        pause = Pause(group, self.store.settings.queues, _reason(reason))
        self.store.apps.add_pause(pause)
        return self.store.schedules.pause(
            Filter(group=group), pause.by, pause.reason, self.store.clock.now()
        )

    def _resume_many(self, group: str | None) -> int:
        self.store.apps.remove_pause(group)
        by, now = Pause(group, ()).by, self.store.clock.now()
        paused = self.store.schedules.each(Filter(group=group, state="paused", paused_by=by))
        return self.store.schedules.modify(paused, lambda each: edits.resumed(each, now, by), now)


def _read(key: str, kind: Kind, value: object) -> Any:
    try:
        return kind.read(value)
    except ValueError as error:
        raise ValidationError(problems_of(error, key)) from None


def _only(name: str) -> Filter:
    return Filter(names=(_read("name", NAME, name),))


def _reason(reason: str | None) -> str | None:
    return _read("reason", _REASON, reason) if reason else None


def _filter(filters: Filters) -> Filter:
    return Filter(**_FILTER_KEYS.read({key: v for key, v in filters.items() if v != ""}))
