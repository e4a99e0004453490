"""Which stored schedules a sync may change and prune."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from celery_mongo_beat.model.schedule import API, BEAT_SCHEDULE, FILE, IMPORT, Schedule
from celery_mongo_beat.model.stored import Damaged, Filter, StoredCalendar
from celery_mongo_beat.store import Store
from celery_mongo_beat.sync.declarations import Declarations

Stored = Schedule | Damaged | StoredCalendar

_NAMES_COMPARED = 1000


@dataclass(frozen=True)
class Ownership:
    sources: frozenset[str]
    managed: bool  # a beat's own sync: it owns all that any beat's settings declared
    adopt: bool

    def prunes(self, stored: Stored) -> bool:
        return stored.source in self.sources or (self.managed and stored.managed)

    def may_change(self, stored: Stored, source: str) -> bool:
        if stored.source == source or self.prunes(stored):
            return True
        return stored.source == IMPORT or (self.adopt and stored.source != BEAT_SCHEDULE)


def ownership(store: Store, declared: Declarations, *, managed: bool, adopt: bool) -> Ownership:
    sources = set(declared.sources)
    if any(source.startswith(FILE) for source in sources):
        stored = {*store.schedules.sources(), *(c.source for c in store.calendars.read().values())}
        sources |= {each for each in stored - sources if _has_moved(store, each, declared)}
    return Ownership(frozenset(sources), managed, adopt)


def holder(source: str) -> str:
    """A source, in words."""
    names = {API: "the API", IMPORT: "an import", BEAT_SCHEDULE: "beat_schedule"}
    return names.get(source) or f"the file {source.removeprefix(FILE)}"


def _has_moved(store: Store, source: str, declared: Declarations) -> bool:
    """Whether `source` is one of the declared files, as synced from another checkout.

    It is if it has that file's name, and either most of its schedules are still declared there, or
    some are and the old path no longer exists.
    """
    if not source.startswith(FILE):
        return False
    old = Path(source.removeprefix(FILE))
    namesakes = {s for s in declared.sources if Path(s.removeprefix(FILE)).name == old.name}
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
