"""No query on a busy path scans a collection, or sorts in memory."""

import pytest

from tests.harness.stepping import utc


@pytest.mark.parametrize("queues", [None, ["celery", "side"]])
def test_busy_queries_use_indexes(start_beat, database, queues):
    beat = start_beat(mongo_beat_queues=queues)
    schedules = beat.schedules
    schedules.add_many({f"idle{n}": {"task": "t", "every": "1 day"} for n in range(3000)})
    schedules.add_many({f"old{n}": {"task": "t", "at": utc("08:00")} for n in range(1000)})
    beat.tick()
    schedules.add_many(
        {
            "child": {"task": "t"},
            "a": {"task": "t", "every": 60, "overlap": "skip", "then": "child"},
        }
    )
    database.command("profile", 2)

    for run in beat.run_for("2m"):
        beat.finish(run, "failed")
    beat.tick()
    schedules.history("a")
    schedules.history(state="failed")
    schedules.history(before=schedules.history(limit=5)[-1].id, limit=5)
    schedules.list(limit=5, after="idle5")
    schedules.list(state="blocked")
    schedules.list(failing=True)
    schedules.get("a")

    database.command("profile", 0)
    big = [f"{database.name}.celery_beat_{name}" for name in ("schedules", "runs")]
    operations = list(database.system.profile.find({"ns": {"$in": big}}))
    assert len(operations) > 20
    for operation in operations:
        if operation["command"].get("sort") == {"due_at": 1}:
            continue  # only the stepped beat asks for this
        assert "COLLSCAN" not in operation.get("planSummary", ""), operation["command"]
        assert operation.get("keysExamined", 0) < 100, operation["command"]
        assert not operation.get("hasSortStage") or operation["docsExamined"] < 5, operation[
            "command"
        ]
