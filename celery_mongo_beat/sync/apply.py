"""Carries a plan out. Each step is safe to repeat, so a later sync completes a broken-off one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.model.stored import Damaged, Filter
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.reading import chunks
from celery_mongo_beat.sync.plan import Conflict, SyncPlan
from celery_mongo_beat.sync.planner import Planner

Step = Callable[[int, int], None]  # told how many changes are done, and of how many

_STEP = 5000


@contextmanager
def sync_lock(store: Store) -> Iterator[Step]:
    """One sync at a time for each app. Yields a step that stops the work if the lock is lost."""
    store.prepare()
    with store.locks.held("sync") as check:
        yield lambda done, total: check()


def apply(planner: Planner, plan: SyncPlan, *steps: Step) -> None:
    """Names that were taken since the plan was made join its conflicts."""
    store = planner.store
    store.prepare()
    calendars = plan.calendar_changes + plan.relocated_calendars
    store.calendars.save({each.name: each.new for each in calendars if each.new})
    # Children are added before a parent names them, and removed after it has stopped.
    order = {"add": 0, "rename": 1, "update": 2, "remove": 3}
    changes = sorted(plan.changes + plan.relocated, key=lambda each: order[each.action])
    done = 0

    def report() -> None:
        for step in steps:
            step(done, len(changes))

    for chunk in chunks(changes, _STEP):
        report()
        now = store.clock.now()
        added = [each.new for each in chunk if each.new and not each.old]
        for name in store.schedules.insert(added, now):
            plan.conflicts.append(Conflict(name, "was added by someone else at the same time"))
        _pause_latecomers(planner, added)
        edited: list[Schedule | Damaged] = []
        for name, old, new in chunk:
            if isinstance(old, Damaged) and new:
                store.schedules.overwrite(old, new, now)
            elif isinstance(old, Schedule) and new and old.name != name:
                store.schedules.rename(old, name)
                edited += store.schedules.read([name]).values()
            elif old and new:
                edited.append(old)
        planner.editor.now = now
        if edited:
            report()
            store.schedules.modify(edited, planner.revise, now)
        if removed := tuple(each.name for each in chunk if each.new is None):
            report()
            store.schedules.delete(Filter(names=removed))
        done += len(chunk)
    report()
    removed = tuple(each.name for each in plan.calendar_changes if each.new is None)
    # A beat with other queues may still need one.
    if unused := [name for name in removed if not store.calendars.used_by(name)]:
        store.calendars.delete(unused)


def _pause_latecomers(planner: Planner, added: list[Schedule]) -> None:
    """A group that was paused while these were being added has missed them."""
    store = planner.store
    for pause in set(store.apps.read().pauses) - set(planner.editor.pauses) if added else ():
        names = tuple(s.name for s in added if pause.covers(s.definition.group, s.queue))
        store.schedules.pause(Filter(names=names), pause.by, pause.reason, store.clock.now())
