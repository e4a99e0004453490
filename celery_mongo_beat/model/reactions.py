"""What the end of a run sets off: children, a recovery, or a pause."""

from datetime import datetime

from celery_mongo_beat.model import edits
from celery_mongo_beat.model.edits import Edit
from celery_mongo_beat.model.rules import Link, Rules
from celery_mongo_beat.model.run import Ending, Run, Skip, stable_id
from celery_mongo_beat.model.schedule import Schedule

MOST_RECOVERIES = 3


def recovery_of(rules: Rules, ending: Ending, now: datetime) -> Run | None:
    record = ending.record
    died = record.state == "lost" and ending.worker_died
    if not (died and rules.recover and record.recoveries < MOST_RECOVERIES):
        return None
    return Run(
        id=stable_id(record.id, "recovery"),
        slot=record.slot,
        due_at=now,
        priority=rules.priority if ending.priority is None else ending.priority,
        cause="recovery",
        trigger=record.trigger,
        kwargs=ending.kwargs,
        recoveries=record.recoveries + 1,
    )


def links_after(rules: Rules, ending: Ending) -> list[tuple[str, Link]]:
    """The links to follow, each with its child's run id: the same however often this is asked."""
    if ending.may_yet_start:
        return []
    return [
        (stable_id(ending.record.id, "then", link.child, index), link)
        for index, link in enumerate(rules.then)
        if link.follows(ending.record.state)
    ]


def with_child(child: Schedule, run_id: str, link: Link, ending: Ending, now: datetime) -> Edit:
    """A child's run has its parent's slot, so a whole chain works on one period."""
    slot = ending.record.slot
    if len(child.pending) >= edits.MOST_PENDING_RUNS:
        return Edit(child, (Skip(stable_id(run_id, "skipped"), "", slot, slot, 1, "overlap"),))
    priority = child.rules.priority if link.priority is None else link.priority
    due_at = link.due_at(slot, min(ending.record.ended_at or now, now))
    run = Run(run_id, slot, due_at, priority, "chain", kwargs=link.kwargs)
    return Edit(edits.with_pending(child, [run]))


def pause_reason(rules: Rules, failures: int, ending: Ending) -> str | None:
    if rules.pause_after_failures is None or failures < rules.pause_after_failures:
        return None
    runs = "1 run" if failures == 1 else f"{failures} runs in a row"
    return f"{runs} failed; the last with: {ending.record.error or ending.record.state}"
