"""The one planner: `beat_schedule`, files, importers and the API all come through here."""

from collections.abc import Collection, Iterable

from celery_mongo_beat.errors import Problem, ValidationError, problems_of, show
from celery_mongo_beat.model.edits import Edit
from celery_mongo_beat.model.rules import read_rules
from celery_mongo_beat.model.schedule import API, FILE, UNDECLARED, Schedule
from celery_mongo_beat.model.stored import Damaged, Filter, StoredCalendar
from celery_mongo_beat.routing import Defaults
from celery_mongo_beat.store import Store
from celery_mongo_beat.sync.chains import chain_problems
from celery_mongo_beat.sync.declarations import Declarations, Declared
from celery_mongo_beat.sync.editor import Editor
from celery_mongo_beat.sync.ownership import (
    Stored,
    file_name,
    holder,
    ownership,
    paused_by_its_user,
    says_the_same,
)
from celery_mongo_beat.sync.plan import CalendarChange, Change, Conflict, SyncPlan


class Planner:
    """Reads the store and writes nothing. `plan` raises ValidationError with every fault."""

    def __init__(
        self,
        store: Store,
        defaults: Defaults,
        declarations: Declarations,
        *,
        managed: bool = False,
        adopt: bool = False,
        replace: bool = True,
        prune: bool = True,
    ) -> None:
        self.store = store
        self.declarations = declarations
        self._replace = replace
        self._prune = prune and (managed or bool(declarations.sources))
        self._owns = ownership(store, declarations, managed=managed, adopt=adopt)
        self._plan = SyncPlan()
        self._not_ours: set[str] = set()  # declared, but left with another source
        self._problems: list[Problem] = []
        self._calendars = (
            store.calendars.read() if uses_calendars(declarations) or self._prune else {}
        )
        self.editor = Editor(
            store.settings,
            defaults,
            store.clock.now(),
            self._plan_calendars(),
            store.apps.read().pauses,
            managed,
        )

    def plan(self) -> SyncPlan:
        declared = dict(self.declarations.schedules)
        stored: dict[str, Schedule | Damaged] = {}
        # Most are unchanged. Settling those as they are read finds their rules still cached.
        for old in self._owned() if self._prune else ():
            if old.name in declared and self._is_current(old, declared[old.name]):
                self._plan.unchanged += 1
                del declared[old.name]
            else:
                stored[old.name] = old
        taken = self.store.schedules.queues_of(name for name in declared if name not in stored)
        earlier = {name for each in declared.values() for name in each.renamed_from}
        earlier -= {*stored, *self.declarations.schedules}
        stored |= self.store.schedules.read([*taken, *earlier])
        for name, each in declared.items():
            if name in taken and name not in stored:
                reason = (
                    f"is held by a schedule in queue {show(taken[name])}, outside mongo_beat_queues"
                )
                self._plan.conflicts.append(Conflict(name, reason))
            else:
                self._plan_schedule(
                    name, each, stored.pop(name, None) or self._earlier(each, stored)
                )
        gone = {n: each for n, each in stored.items() if self._prune and self._owns.prunes(each)}
        self._check_cut_short(gone.values())
        self._plan_removals(gone)
        self._plan_calendar_users(gone)
        self._plan_calendar_removals(gone)
        self._check_chains(gone)
        if self._problems:
            raise ValidationError(map(self.declarations.placed, self._problems))
        return self._plan

    def revise(self, old: Schedule, declared: Declared | None = None) -> Edit:
        declared = declared or self.declarations.schedules.get(old.name)
        if declared is None or old.name in self._not_ours:
            return self.editor.recalendar(old)
        adopting = declared.source.startswith(FILE) and paused_by_its_user(old)
        if adopting and read_rules(declared.definition.rules).paused:
            declared = declared._replace(paused=False)  # The pause is now the file's to lift.
        return self.editor.revise(old, declared)

    def _plan_schedule(self, name: str, declared: Declared, old: Schedule | Damaged | None) -> None:
        if isinstance(old, Schedule) and old.name == name and self._mirrors(old, declared):
            self._not_ours.add(name)
            self._plan.unchanged += 1
            return
        if old and (reason := self._held_by_another(old, declared)):
            self._not_ours.add(name)
            self._plan.conflicts.append(Conflict(name, reason))
            return
        try:
            if isinstance(old, Schedule):
                new = self.revise(old, declared).schedule
            else:
                new = self.editor.create(name, declared)
        except ValueError as error:
            if declared.progress:  # One entry that does not fit must not stop an import.
                self._plan.conflicts.append(Conflict(name, f"was not imported: {error}"))
            else:
                self._problems += problems_of(error, name)
            return
        if new == old and new.name == name:
            self._plan.unchanged += 1
        elif old and old.name == name and self._only_relocated(old, new):
            self._plan.unchanged += 1
            self._plan.relocated.append(Change(name, old, new))
        else:
            self._plan.changes.append(Change(name, old, new))

    def _mirrors(self, old: Schedule, declared: Declared) -> bool:
        return self._owns.only_mirrors(old, declared.source) and says_the_same(old, declared)

    def _only_relocated(self, old: Stored, new: Schedule | StoredCalendar) -> bool:
        moved = old.source in self._owns.moved and file_name(old.source) == file_name(new.source)
        return moved and old == new._replace(source=old.source)

    def _held_by_another(self, old: Schedule | Damaged, declared: Declared) -> str | None:
        if isinstance(old, Damaged) and old.newer:
            return "was written by a newer version of celery-mongo-beat"
        if not self._owns.may_change(old, declared.source):
            adoptable = declared.source not in UNDECLARED and old.source == API
            advice = "; remove it, or sync with --adopt" if adoptable else "; change it there"
            return f"belongs to {holder(old.source)}{advice}"
        return None if self._replace else "exists already; pass replace=True to overwrite it"

    def _earlier(
        self, declared: Declared, stored: dict[str, Schedule | Damaged]
    ) -> Schedule | Damaged | None:
        for name in declared.renamed_from:
            old = stored.get(name)
            usable = isinstance(old, Schedule) and self._owns.may_change(old, declared.source)
            if usable and name not in self.declarations.schedules:
                return stored.pop(name)
        return None

    def _is_current(self, old: Schedule | Damaged, declared: Declared) -> bool:
        if isinstance(old, Damaged):
            return False
        try:
            alike = (old.definition, old.source) == (declared.definition, declared.source)
            return alike and self.revise(old, declared).schedule == old
        except ValueError:
            return False  # Planning it reports the fault.

    def _owned(self) -> Iterable[Schedule | Damaged]:
        schedules = self.store.schedules
        sources = set(self._owns.sources)
        if self._owns.managed:
            sources |= set(schedules.sources()) - set(UNDECLARED)
        return (each for source in sources for each in schedules.each(Filter(source=source)))

    def _check_cut_short(self, gone: Iterable[Schedule | Damaged]) -> None:
        losing = {file_name(source) for source in {each.source for each in gone}}
        for source in self.declarations.calendars_only:
            if file_name(source) in losing:
                message = "is missing; to remove this file's schedules, write `schedules: {}`"
                self._problems.append(Problem(("schedules",), message, source.removeprefix(FILE)))

    def _plan_removals(self, gone: dict[str, Schedule | Damaged]) -> None:
        for name in [n for n, each in gone.items() if isinstance(each, Damaged) and each.newer]:
            del gone[name]
        for parent in self.store.schedules.parents_of(list(gone)):
            if self._stays_as_it_is(parent.name, gone):
                for child in gone.keys() & parent.rules.children:
                    del gone[child]
                    reason = f"is no longer declared, but {show(parent.name)} still runs it"
                    self._plan.conflicts.append(Conflict(child, reason))
        self._plan.changes += [Change(name, old, None) for name, old in gone.items()]

    def _plan_calendars(self) -> dict[str, dict[str, object]]:
        """Returns the calendars as they will be."""
        result = {name: each.keys for name, each in self._calendars.items()}
        for name, declared in self.declarations.calendars.items():
            old = self._calendars.get(name)
            same = old is not None and old.keys == declared.keys
            if old and same and self._owns.only_mirrors(old, declared.source):
                continue
            if old and not self._owns.may_change(old, declared.source):
                if not same:
                    reason = f"is a calendar that belongs to {holder(old.source)}"
                    self._plan.conflicts.append(Conflict(name, reason))
                continue
            kept = old is not None and old.managed and old.source == declared.source
            new = StoredCalendar(declared.keys, declared.source, self._owns.managed or kept)
            result[name] = declared.keys
            if old and self._only_relocated(old, new):
                self._plan.relocated_calendars.append(CalendarChange(name, old, new))
            elif new != old:
                self._plan.calendar_changes.append(CalendarChange(name, old, new))
        return result

    def _plan_calendar_users(self, gone: Collection[str]) -> None:
        # Unchanged calendars too: a sync may have been interrupted after saving one.
        planned = {change.old.name for change in self._plan.changes if change.old}
        for calendar in self.declarations.calendars:
            for old in self._undeclared(Filter(calendar=calendar), {*gone, *planned}):
                planned.add(old.name)
                try:
                    new = self.editor.recalendar(old).schedule
                except ValueError as error:
                    self._problems += problems_of(error, old.name)
                    continue
                if new != old:
                    self._plan.changes.append(Change(old.name, old, new))

    def _plan_calendar_removals(self, gone: Collection[str]) -> None:
        declared = self.declarations
        for name, old in self._calendars.items():
            if name in declared.calendars or not (self._prune and self._owns.prunes(old)):
                continue
            users = [n for n, each in declared.schedules.items() if name in each.calendar_names]
            if users:
                message = f"the calendar {show(name)} is no longer declared"
                self._problems.append(Problem((users[0], "calendar"), message))
            elif user := next(iter(self._undeclared(Filter(calendar=name), gone)), None):
                reason = f"is a calendar that is no longer declared, but {show(user.name)} uses it"
                self._plan.conflicts.append(Conflict(name, reason))
            else:
                self._plan.calendar_changes.append(CalendarChange(name, old, None))

    def _check_chains(self, gone: Collection[str]) -> None:
        declared = self.declarations.schedules
        changes = self._plan.changes
        renamed = {c.old.name: c.name for c in changes if c.old and c.action == "rename"}
        for parent in self.store.schedules.parents_of(renamed):
            if parent.name not in renamed and self._stays_as_it_is(parent.name, gone):
                for child in renamed.keys() & parent.rules.children:
                    message = f"{show(parent.name)} still runs {show(child)}; change it first"
                    self._problems.append(Problem((renamed[child], "renamed_from"), message))

        def children_of(names: Collection[str]) -> dict[str, list[str]]:
            others = [n for n in names if n not in declared and n not in gone and n not in renamed]
            stored = self.store.schedules.read(others)
            found = {
                n: s.rules.children if isinstance(s, Schedule) else [] for n, s in stored.items()
            }
            return found | {name: declared[name].children for name in names if name in declared}

        parents = {name: found for name, each in declared.items() if (found := each.children)}
        self._problems += chain_problems(parents, children_of, declared)

    def _undeclared(self, which: Filter, gone: Collection[str]) -> Iterable[Schedule]:
        for each in self.store.schedules.each(which):
            if isinstance(each, Schedule) and self._stays_as_it_is(each.name, gone):
                yield each

    def _stays_as_it_is(self, name: str, gone: Collection[str]) -> bool:
        ours = name in self.declarations.schedules and name not in self._not_ours
        return not ours and name not in gone


def uses_calendars(declarations: Declarations) -> bool:
    declared = declarations.schedules.values()
    return bool(declarations.calendars) or any(each.calendar_names for each in declared)


def refers_to_others(declarations: Declarations) -> bool:
    declared = declarations.schedules.values()
    return uses_calendars(declarations) or any(each.children for each in declared)
