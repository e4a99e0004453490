"""Acts on runs that have ended. Each write may be repeated; the last marks a run as settled."""

import logging
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import partial

from celery_mongo_beat.beat.report import Report
from celery_mongo_beat.model import edits, reactions
from celery_mongo_beat.model.edits import Edit
from celery_mongo_beat.model.run import Ending, Run, Skip
from celery_mongo_beat.model.schedule import Schedule, standing
from celery_mongo_beat.model.stored import Filter
from celery_mongo_beat.store import Store

log = logging.getLogger(__name__)

Change = Callable[[Schedule], Edit | Schedule]

_AT_ONCE = 500


class Settler:
    def __init__(self, store: Store, report: Report) -> None:
        self._store = store
        self._report = report

    def settle(self, now: datetime, *, give_up: bool) -> bool:
        """Returns whether anything was settled, which may have made runs due."""
        store = self._store
        endings = store.endings.unsettled(now, _AT_ONCE, give_up=give_up)
        if not endings:
            return False
        found = store.schedules.read({each.record.name for each in endings})
        changes: dict[str, list[Change]] = defaultdict(list)
        settled: list[Ending] = []
        final: list[tuple[Schedule, Ending]] = []
        for ending in endings:
            schedule = found.get(ending.record.name)
            if isinstance(schedule, Schedule) and schedule.uid == ending.uid:
                if _hold_is_unwritten(schedule, now):
                    continue
                recovery = reactions.recovery_of(schedule.rules, ending, now)
                if recovery and not store.endings.close_for_recovery(ending):
                    continue
                if recovery or schedule.holder:
                    changes[schedule.name].append(partial(_ended, ending, recovery, now))
                if recovery:
                    self._report.recovering(ending.record)
                else:
                    final.append((schedule, ending))
            settled.append(ending)
        store.endings.tally([(schedule.name, ending) for schedule, ending in final])
        for schedule, ending in final:
            for run_id, link in reactions.links_after(schedule.rules, ending):
                add = partial(
                    reactions.with_child, run_id=run_id, link=link, ending=ending, now=now
                )
                changes[link.child].append(add)
        paused = self._to_pause(final)
        for name, (reason, _) in paused.items():
            changes[name].append(partial(edits.paused, by="user", now=now, reason=reason))
        self._apply(changes, now)
        store.endings.mark_settled(settled, now)
        self._report.ended([ending for _, ending in final])
        for reason, ending in paused.values():
            self._report.auto_paused(reason, ending.record)
        return bool(settled)

    def _to_pause(self, final: list[tuple[Schedule, Ending]]) -> dict[str, tuple[str, Ending]]:
        watched = {s.name: e for s, e in final if e.failed and s.rules.pause_after_failures}
        paused = {}
        which = Filter(names=tuple(watched))
        for schedule, outcomes in (
            self._store.schedules.page(which, None, _AT_ONCE) if watched else ()
        ):
            if isinstance(schedule, Schedule) and "user" not in schedule.paused_by:
                ending = watched[schedule.name]
                if reason := reactions.pause_reason(schedule.rules, outcomes.failures, ending):
                    paused[schedule.name] = reason, ending
        return paused

    def _apply(self, changes: dict[str, list[Change]], now: datetime) -> None:
        def change(schedule: Schedule) -> Edit:
            skips: tuple[Skip, ...] = ()
            for each in changes[schedule.name]:
                result = each(schedule)
                schedule, more = result if isinstance(result, Edit) else (result, ())
                skips += more
            return Edit(schedule, skips)

        found = self._store.schedules.read(changes)
        for name in changes:
            if not isinstance(found.get(name), Schedule):
                log.error("Cannot run %r after its parent: it is missing or damaged", name)
        self._store.schedules.modify(found.values(), change, now)


def _hold_is_unwritten(schedule: Schedule, now: datetime) -> bool:
    """A quick run can end before its beat has recorded it as the holder."""
    if schedule.rules.overlap == "allow":
        return False
    due_at = standing(schedule).due_at
    return bool(schedule.lease or (schedule.claimed_for and due_at and due_at <= now))


def _ended(ending: Ending, recovery: Run | None, now: datetime, schedule: Schedule) -> Schedule:
    if schedule.holder == ending.record.id:
        schedule = edits.released(schedule, now)
    return edits.with_pending(schedule, [recovery] if recovery else [])
