"""The overlap rule: what a due run does while an earlier one has not ended."""

from collections.abc import Iterable
from typing import NamedTuple

from celery_mongo_beat.model.rules import Rules
from celery_mongo_beat.model.run import Run, Skip, stable_id


class Turns(NamedTuple):
    send: list[Run]
    hold: list[Run]
    skips: list[Skip]
    holder: str | None


def take_turns(rules: Rules, holder: str | None, due: Iterable[Run]) -> Turns:
    """Decide for each of `due`, in order. Runs that are already held come first in it."""
    if rules.overlap == "allow":
        return Turns(list(due), [], [], None)
    send: list[Run] = []
    hold: list[Run] = []
    skips: dict[str, Skip] = {}
    place_free = rules.overlap == "wait"  # `wait` has room for one run
    for run in due:
        if holder is None:
            send.append(run)
            holder = run.id
        elif _always_waits(rules, run):
            hold.append(run)
        elif place_free:
            hold.append(run)
            place_free = False
        else:
            skips[run.trigger] = _lengthened(skips.get(run.trigger), run, holder)
    return Turns(send, hold, list(skips.values()), holder)


def _always_waits(rules: Rules, run: Run) -> bool:
    """Runs that were asked for one by one queue up, where others would be skipped."""
    trigger = rules.triggers.get(run.trigger) if run.cause == "trigger" else None
    catching_up = rules.overlap == "wait" and trigger is not None and trigger.misfire == "all"
    return catching_up or run.cause in ("backfill", "recovery")


def _lengthened(skip: Skip | None, run: Run, holder: str) -> Skip:
    if skip is None:
        # Named after the holder, so that all the skips that one long run causes are one record.
        skip_id = stable_id(holder, run.trigger, "overlap")
        return Skip(skip_id, run.trigger, run.slot, run.slot, 1, "overlap")
    return skip._replace(last_slot=max(skip.last_slot, run.slot), slots=skip.slots + 1)
