"""Random edits, ticks and crashes, against a simple reference. What counts is in the broker."""

import itertools
import json
from datetime import datetime, timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    rule,
    run_state_machine_as_test,
)

from celery_mongo_beat.model.envelope import SCHEDULE, SLOT
from celery_mongo_beat.testing import Clock, SteppedBeat
from tests.beat.reference import Reference
from tests.harness.messages import messages
from tests.harness.stepping import utc

ADDED, DECLARED = ("a", "b"), ("f", "g")
PAST_THE_LEASE = 6

intervals = st.sampled_from([10, 25, 60])
added = st.sampled_from(ADDED)
names = st.sampled_from(ADDED + DECLARED)
waits = st.sampled_from([0, 1, 9, 10, 25, 70])


def keys(every):
    return {"task": "t", "every": every, "misfire": "all"}


class Scheduling(RuleBasedStateMachine):
    """Time passes before each edit, so that edits meet slots that are due and not yet sent."""

    def __init__(self, app, file):
        super().__init__()
        self.app, self.file = app, file
        self.clock = Clock(utc("08:00"))
        self.beat = SteppedBeat(app, self.clock)
        self.schedules = self.beat.schedules
        self.expected: dict[str, Reference] = {}
        self.ids: set[str] = set()

    def teardown(self):
        self.beat.engine.broker.disconnect()

    @initialize(every=intervals)
    def begin(self, every):
        self.add_or_edit("a", every, 0)

    @rule(name=added, every=intervals, wait=waits)
    def add_or_edit(self, name, every, wait):
        self.wait(wait)
        if name in self.expected:
            self.schedules.update(name, every=every, kwargs={"edited": wait})
        else:
            self.schedules.add(name, **keys(every))
        self.expect(name, every)

    @rule(declared=st.dictionaries(st.sampled_from(DECLARED), intervals), wait=waits)
    def sync(self, declared, wait):
        self.wait(wait)
        self.file.write_text(json.dumps({"schedules": {n: keys(e) for n, e in declared.items()}}))
        self.schedules.sync(self.file)
        for name in DECLARED:
            if name in declared:
                self.expect(name, declared[name])
            else:
                self.expected.pop(name, None)

    @rule(name=names, wait=waits)
    def pause_or_resume(self, name, wait):
        self.wait(wait)
        expected = self.expected.get(name)
        if expected and expected.paused:
            self.schedules.resume(name)
            expected.paused = False
        elif expected:
            self.schedules.pause(name)
            expected.pause()

    @rule(name=added, every=intervals, wait=waits)
    def edit_between_pause_and_resume(self, name, every, wait):
        self.pause_or_resume(name, wait)
        self.add_or_edit(name, every, 0)
        self.pause_or_resume(name, 0)
        self.tick(0)

    @rule(name=added)
    def remove(self, name):
        if self.expected.pop(name, None):
            self.schedules.remove(name)

    @rule(name=names)
    def run_now(self, name):
        if name in self.expected:
            self.expected[name].asked.add(self.schedules.run_now(name))

    @rule(steps=st.integers(0, 5), wait=waits)
    def crash(self, steps, wait):
        self.wait(wait)
        for _ in range(steps):
            self.beat.engine.step()
        self.beat.engine.broker.disconnect()
        self.read_broker()
        self.wait(PAST_THE_LEASE)
        self.beat = SteppedBeat(self.app, self.clock)

    @rule(wait=waits)
    def tick(self, wait):
        self.wait(wait)
        self.beat.tick()
        self.read_broker()
        assert {each.name for each in self.schedules.list()} == self.expected.keys()
        for name, expected in self.expected.items():
            assert not expected.due | expected.asked, f"{name} still owes runs"
            if expected.paused:
                expected.dropped, expected.kept = expected.dropped | expected.kept, set()
            else:
                assert not expected.kept, f"{name} still owes runs of an earlier trigger"
                assert not self.unrecorded(name, expected.dropped)
                assert self.schedules.get(name).next_run_at == expected.next_slot

    def wait(self, seconds):
        self.clock.set(self.clock.now() + timedelta(seconds=seconds))
        for expected in self.expected.values():
            expected.pass_time(self.clock.now())

    def expect(self, name, every):
        now = self.clock.now()
        self.expected.setdefault(name, Reference.new(every, now)).edit(every, now)

    def read_broker(self):
        """A second id for one slot fails here, since the first has settled the debt."""
        for message in messages(self.app.conf.broker_url, self.app.conf.task_default_queue):
            if message.id not in self.ids:
                self.ids.add(message.id)
                expected = self.expected[message.headers[SCHEDULE]]
                if message.id in expected.asked:
                    expected.asked.remove(message.id)
                else:
                    expected.sent(datetime.fromisoformat(message.headers[SLOT]))

    def unrecorded(self, name, slots):
        skips = self.schedules.history(name, state="skipped", limit=1000)
        return {s for s in slots if not any(each.slot <= s <= each.last_slot for each in skips)}


def test_the_broker_gets_one_task_id_for_each_run_that_is_owed(make_app, tmp_path):
    app_names = (f"app-{n}" for n in itertools.count())

    def machine():
        name = next(app_names)
        return Scheduling(make_app(name, task_default_queue=name), tmp_path / "schedules.yaml")

    run_state_machine_as_test(machine, settings=settings(max_examples=20, stateful_step_count=30))
