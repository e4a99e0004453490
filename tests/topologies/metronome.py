"""Schedules that tick steadily, and the count of their executions against their slots."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from celery_mongo_beat import Schedules
from devtools.waiting import wait_for
from examples.demo.audit import slots_between

STEP = timedelta(milliseconds=500)
PATIENCE = 90

TICK = """
    from celery_mongo_beat import current_run

    @app.task(name="tick")
    def tick():
        run = current_run()
        note("tick", name=run.name, slot=run.slot.isoformat())
"""


class Metronome:
    """`misfire: all` owes a run for every slot, however long an outage lasts."""

    def __init__(self, project, count=5):
        self.project = project
        self.schedules = Schedules(project.app)
        self.names = [f"tick-{number}" for number in range(count)]
        keys = {"task": "tick", "every": STEP, "misfire": "all"}
        self.schedules.add_many(dict.fromkeys(self.names, keys | {"start_at": _soon()}))
        self._first = self.schedules.get(self.names[0]).next_run_at

    def executions(self):
        notes = self.project.notes("tick")
        return Counter((note["name"], datetime.fromisoformat(note["slot"])) for note in notes)

    def catch_up(self):
        """Wait until every slot so far has been executed, and one more. Returns those slots."""
        slots = slots_between(self._first, max(self._first, datetime.now(UTC)) + STEP, STEP)
        owed = {(name, slot) for name in self.names for slot in slots}
        try:
            wait_for(lambda: owed <= self.executions().keys(), PATIENCE)
        except TimeoutError:
            raise AssertionError(f"lost: {sorted(owed - self.executions().keys())}") from None
        return owed

    def assert_each_slot_ran_once(self):
        owed = self.catch_up()
        assert [key for key, count in self.executions().items() if count > 1] == []

        def recorded():
            runs = self.schedules.history(state="succeeded", limit=100_000)
            return {(run.name, run.slot) for run in runs}

        wait_for(lambda: owed <= recorded(), PATIENCE, "history to hold every run")
        assert self.schedules.count(state="error") == 0
        assert all(node.process.running for node in self.project.nodes)


def _soon():
    return datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=3)
