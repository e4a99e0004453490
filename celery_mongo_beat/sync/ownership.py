"""Which stored schedules a sync may change and prune."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from celery_mongo_beat.model.definition import define
from celery_mongo_beat.model.schedule import API, BEAT_SCHEDULE, FILE, IMPORT, UNDECLARED, Schedule
from celery_mongo_beat.model.stored import Damaged, Filter, StoredCalendar
from celery_mongo_beat.store import Store
from celery_mongo_beat.sync.declarations import Declarations, Declared

Stored = Schedule | Damaged | StoredCalendar

_NAMES_COMPARED = 1000


@dataclass(frozen=True)
class Ownership:
    sources: frozenset[str]
    managed: bool  # a beat's own sync: it owns all that any beat's settings declared
    adopt: bool
    moved: frozenset[str] = frozenset()  # of `sources`, the paths that files had elsewhere

    def prunes(self, stored: Stored) -> bool:
        return stored.source in self.sources or (self.managed and stored.managed)

    def may_change(self, stored: Stored, source: str) -> bool:
        if stored.source == source or self.prunes(stored):
            return True
        return stored.source == IMPORT or (self.adopt and stored.source != BEAT_SCHEDULE)

    def only_mirrors(self, stored: Stored, source: str) -> bool:
        """Whether a file that says the same as `stored` leaves it with its owner, as exports do."""
        if not source.startswith(FILE) or stored.source == source or self.prunes(stored):
            return False
        return not ((self.adopt or self.managed) and self.may_change(stored, source))


def ownership(store: Store, declared: Declarations, *, managed: bool, adopt: bool) -> Ownership:
    sources = set(declared.sources)
    if any(source.startswith(FILE) for source in sources):
        stored = {*store.schedules.sources(), *(c.source for c in store.calendars.read().values())}
        sources |= {each for each in stored - sources if _has_moved(store, each, declared)}
    return Ownership(frozenset(sources), managed, adopt, frozenset(sources - declared.sources))


def paused_by_its_user(schedule: Schedule) -> bool:
    """With no file to say so, its user's pause is all that `paused: true` could mean."""
    return schedule.source in UNDECLARED and "user" in schedule.paused_by


def says_the_same(schedule: Schedule, declared: Declared) -> bool:
    if schedule.definition.same_as(declared.definition):
        return True
    if not paused_by_its_user(schedule):
        return False
    # Built from the declared keys, which are known to be sound.
    keys = declared.definition.keys()
    return keys.pop("paused", False) and schedule.definition.same_as(define(schedule.name, keys))


def holder(source: str) -> str:
    """A source, in words."""
    names = {API: "the API", IMPORT: "an import", BEAT_SCHEDULE: "beat_schedule"}
    return names.get(source) or f"the file {source.removeprefix(FILE)}"


def file_name(source: str) -> str:
    return Path(source.removeprefix(FILE)).name


def _has_moved(store: Store, source: str, declared: Declarations) -> bool:
    """Whether `source` is one of the declared files, as synced from another checkout.

    It is if it has that file's name, and either most of its schedules are still declared there, or
    some are and the old path no longer exists.
    """
    if not source.startswith(FILE):
        return False
    old = Path(source.removeprefix(FILE))
    namesakes = {s for s in declared.sources if file_name(s) == old.name}
    if not namesakes:
        return False
    if old.exists() and any(_same_file(old, each) for each in namesakes):
        return True
    names = list(islice(store.schedules.names(Filter(source=source)), _NAMES_COMPARED))
    there = [declared.schedules[name].source for name in names if name in declared.schedules]
    if not names:
        names = [name for name, each in store.calendars.read().items() if each.source == source]
        there = [declared.calendars[name].source for name in names if name in declared.calendars]
    shared = sum(each in namesakes for each in there)
    return shared * 2 > len(names) or (shared > 0 and not old.exists())


def _same_file(path: Path, source: str) -> bool:
    return path.resolve() == Path(source.removeprefix(FILE)).resolve()
