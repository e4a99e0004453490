"""Holds what workers executed against the slots that were owed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from celery_mongo_beat.model.run import RunRecord

Slot = tuple[str, datetime]  # with its schedule's name
Note = Mapping[str, Any]

_CLOCK_GRAIN = 0.002  # MongoDB tells the time in whole milliseconds.


class Broken(NamedTuple):
    """The slots for which a promise was not kept."""

    vanished: Sequence[Slot] = ()
    twice: Sequence[Slot] = ()
    early: Sequence[Slot] = ()
    never_owed: Sequence[Slot] = ()
    run_and_skipped: Sequence[Slot] = ()


class Accounts:
    """`ran` are tasks that reached their end, and `cut_short` those whose worker was killed."""

    def __init__(
        self,
        owed: Mapping[str, Sequence[datetime]],
        records: Iterable[RunRecord],
        ran: Sequence[Note],
        cut_short: Sequence[Note] = (),
    ) -> None:
        self.owed = {(name, slot) for name, slots in owed.items() for slot in slots}
        self.executions = Counter(map(_slot_of, ran))
        self.skipped: dict[str, set[Slot]] = defaultdict(set)  # by reason
        self._early = {_slot_of(n) for n in (*ran, *cut_short) if _is_early(n["time"], _slot_of(n))}
        recorded_lost = set()
        for record in records:
            slot = record.name, record.slot
            if record.state == "skipped" and record.reason:
                last = record.last_slot or record.slot
                slots = owed.get(record.name, ())
                covered = (each for each in slots if record.slot <= each <= last)
                self.skipped[record.reason].update((record.name, each) for each in covered)
            elif record.state == "lost":
                recorded_lost.add(slot)
            # A worker's backlog would hide an early send.
            if record.sent_at and _is_early(record.sent_at.timestamp(), slot):
                self._early.add(slot)
        # History alone excuses nothing: a run that vanished is also recorded as lost, in the end.
        self.lost_with_worker = recorded_lost & set(map(_slot_of, cut_short))

    @property
    def broken(self) -> Broken:
        ran, skipped = self.executions.keys(), set().union(*self.skipped.values())
        found = (
            self.owed - ran - skipped - self.lost_with_worker,
            {slot for slot, count in self.executions.items() if count > 1},
            self._early,
            ran - self.owed,
            ran & skipped,
        )
        return Broken(*(tuple(sorted(slots)) for slots in found))


def _slot_of(note: Note) -> Slot:
    return note["name"], datetime.fromisoformat(note["slot"])


def _is_early(time: float, slot: Slot) -> bool:
    return time < slot[1].timestamp() - _CLOCK_GRAIN
