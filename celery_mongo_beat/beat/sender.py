"""Claims firings, and publishes them when their time comes."""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from celery_mongo_beat.beat.agenda import CHUNK
from celery_mongo_beat.beat.broker import Broker, BrokerError, Cargo
from celery_mongo_beat.beat.firing import Firing
from celery_mongo_beat.beat.lane import Lane
from celery_mongo_beat.beat.ledger import Ledger
from celery_mongo_beat.beat.messages import Builder
from celery_mongo_beat.beat.presence import Presence
from celery_mongo_beat.store import Store

_PLAIN_SECONDS = 0.1  # The app's own code runs on that path, and other work must get a turn.
# A firing that was in this many failed batches goes alone, in case it is the cause.
_STRIKES = 2
_MOST_ENCODED = 20_000  # An encoded message goes out three times as fast, and takes memory twice.


@dataclass(slots=True, eq=False)
class Load:
    """Claimed firings that go together."""

    at: datetime
    priority: int
    weight: int
    firings: list[Firing]
    cargo: Cargo | None  # None for the plain path


class Sender:
    def __init__(
        self, store: Store, presence: Presence, broker: Broker, builder: Builder, ledger: Ledger
    ) -> None:
        self._store = store
        self._presence = presence
        self._broker = broker
        self._builder = builder
        self._ledger = ledger
        self.loads: Lane[Load] = Lane()
        self._unsent: set[Firing] = set()  # claimed, and certainly not published
        self._strikes: Counter[str] = Counter()

    def build(self, firings: list[Firing]) -> list[Firing]:
        """Returns those that can be sent. The others go to state `error`."""
        unbuilt = [each for each in firings if each.messages is None and not each.plain]
        for firing in unbuilt if self._strikes else ():
            firing.plain = self._strikes[firing.name] >= _STRIKES
        failed = dict(self._builder.build(unbuilt)) if unbuilt else {}
        self._unsent -= failed.keys()
        self._ledger.fault([(each.schedule, error) for each, error in failed.items()])
        return [each for each in firings if each not in failed]

    def claim(self, firings: list[Firing], now: datetime) -> int:
        """Returns how many were lost to other beats or to edits."""
        self._broker.connect()
        claims = [(each.schedule, each.at) for each in firings]
        won = self._store.leases.claim(self._presence.token, claims)
        ours = [each for each in firings if each.name in won]
        self._unsent.update(ours)

        def together(firing: Firing) -> tuple[datetime, int, bool]:
            return max(firing.at, now), firing.priority, firing.plain

        for (at, priority, plain), group in groupby(
            sorted(self.build(ours), key=together), together
        ):
            members = list(group)
            cargo = None if plain else self._cargo(members)
            self.loads.add([Load(at, priority, sum(f.weight for f in members), members, cargo)])
        return len(firings) - len(ours)

    def publish(self, now: datetime) -> None:
        loads = self.loads.take_urgent(now, CHUNK)
        firings = [firing for load in loads for firing in load.firings]
        # This read starts after the slot, so any edit that returned before the slot is seen.
        valid = self._store.leases.unchanged(self._presence.token, [f.schedule for f in firings])
        now = self._store.clock.now()
        valid -= {f.name for f in firings if f.plan.send_by and now > f.plan.send_by}
        for load in loads:
            kept = [each for each in load.firings if each.name in valid]
            if load.cargo is None:
                self._send_plain(load, kept)
                continue
            if len(kept) < len(load.firings):
                load.cargo.discard()
                load.cargo = self._cargo(kept)
            self._send(load.cargo, kept)
        if len(valid) < len(firings):
            self.give_back([each for each in firings if each.name not in valid])

    def drop_loads(self) -> None:
        for load in self.loads:
            if load.cargo:
                load.cargo.discard()
        self.loads = Lane()

    def give_back(self, firings: list[Firing] | None = None) -> None:
        """By default, every claim from which nothing was sent."""
        firings = list(self._unsent) if firings is None else firings
        self._store.leases.give_back(self._presence.token, (each.schedule for each in firings))
        self._unsent.difference_update(firings)

    def _cargo(self, firings: list[Firing]) -> Cargo:
        try:
            messages = [message for each in firings for message in each.messages or ()]
            return self._broker.load(messages, encode=self.loads.weight < _MOST_ENCODED)
        except BrokerError:
            self._strikes.update(each.name for each in firings)
            raise

    def _send(self, cargo: Cargo, firings: list[Firing]) -> None:
        self._unsent.difference_update(firings)
        sent_at = self._store.clock.now()
        try:
            cargo.send()
            self._broker.confirm()
        except BrokerError:
            self._strikes.update(each.name for each in firings)
            raise
        self._sent(firings, sent_at)

    def _send_plain(self, load: Load, firings: list[Firing]) -> None:
        deadline = time.monotonic() + _PLAIN_SECONDS
        for index, firing in enumerate(firings):
            if index and time.monotonic() > deadline:
                load.firings = firings[index:]
                self.loads.add([load])
                return
            self._unsent.discard(firing)
            sent_at = self._store.clock.now()
            try:
                self._send_alone(firing)
            except BrokerError as error:
                self._broker.connect()  # If this works, the broker refuses just this message.
                self._strikes[firing.name] += 1
                if self._strikes[firing.name] > _STRIKES:
                    self._ledger.fault([(firing.schedule, error)], perhaps_sent=True)
                raise
            except Exception as error:  # from the app's own code
                self._ledger.fault([(firing.schedule, error)], perhaps_sent=True)
            else:
                self._sent([firing], sent_at)

    def _send_alone(self, firing: Firing) -> None:
        with self._broker.failing():
            producer = self._broker.producer()
        try:
            self._builder.send_plain(firing, producer)
        except Exception as error:
            if not self._broker.is_its_error(error):
                raise
            with self._broker.failing():
                raise
        self._broker.confirm()

    def _sent(self, firings: list[Firing], sent_at: datetime) -> None:
        for firing in firings if self._strikes else ():
            del self._strikes[firing.name]
        self._ledger.add(firings, sent_at)
