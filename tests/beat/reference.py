"""What one schedule with a fixed interval and `misfire: all` owes, said as simply as possible."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta


@dataclass
class Reference:
    every: int
    next_slot: datetime
    paused: bool = False
    due: set[datetime] = field(default_factory=set)  # passed while it was active, and not sent
    kept: set[datetime] = field(default_factory=set)  # were due when their trigger was replaced
    dropped: set[datetime] = field(default_factory=set)  # were owed until a pause
    asked: set[str] = field(default_factory=set)  # ids from `run_now`, not sent

    @classmethod
    def new(cls, every: int, now: datetime) -> "Reference":
        return cls(every, now + timedelta(seconds=every))

    def pass_time(self, now: datetime) -> None:
        while self.next_slot <= now:
            if not self.paused:
                self.due.add(self.next_slot)
            self.next_slot += timedelta(seconds=self.every)

    def edit(self, every: int, now: datetime) -> None:
        if every != self.every:
            self.every, self.next_slot = every, now + timedelta(seconds=every)
            self.kept, self.due = self.kept | self.due, set()

    def pause(self) -> None:
        self.paused = True
        self.dropped, self.due = self.dropped | self.due, set()

    def sent(self, slot: datetime) -> None:
        assert slot in self.due | self.kept, f"{slot} is not owed"
        self.due.discard(slot)
        self.kept.discard(slot)
