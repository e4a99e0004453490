import json

import pytest

from celery_mongo_beat import MongoBeatError, Schedules
from celery_mongo_beat.sync.importers import KINDS, read_scheduler
from tests.sync.importers.sources import ZONE, hourly, move_in, sample, sample_path

ODD_VALUES = [None, "", "x", -1, 10**30, 1.5, True, [], [[]], {}, {"$date": "x"}, {"__type__": 1}]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"interval": None}, "neither an interval nor a crontab"),
        ({"interval": {"every": 0, "period": "days"}}, "every: expected an interval of 10ms"),
        ({"interval": None, "crontab": {"hour": "25"}}, "cannot read the crontab"),
        ({"expires": {"$date": "soon"}}, "expires: expected a date"),
        ({"args": [{"$oid": "6b3bdee1804cf1257901a4b0"}]}, "args: cannot be stored"),
        ({"task": None}, "task: is required"),
    ],
)
def test_an_unreadable_entry_is_a_note(schedules, import_dump, fields, cause):
    notes = import_dump("celerybeat-mongo", hourly(name="bad", **fields) + hourly()).notes
    assert notes.startswith("bad: not imported: ")
    assert cause in notes
    assert [each.name for each in schedules.list()] == ["poll"]


def test_an_entry_that_this_app_cannot_hold_is_a_conflict(mongo_url, tmp_path):
    schedules = Schedules.connect(mongo_url, app_name="pottery", queues=["pottery"])
    path = tmp_path / "dump.json"
    dump = hourly(name="foreign", queue="mail") + hourly()
    path.write_text(json.dumps(dump))
    plan = move_in(schedules, "celerybeat-mongo", path).plan
    assert [conflict.name for conflict in plan.conflicts] == ["foreign"]
    assert [each.name for each in schedules.list()] == ["poll"]


def damaged(value):
    """Copies of `value` with one part replaced, also inside RedBeat's JSON texts."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        yield from (value | {key: new} for key in value for new in damaged(value[key]))
    elif isinstance(value, str) and value.startswith('{"'):
        yield from map(json.dumps, damaged(json.loads(value)))


def dumps_with_one_damaged_entry(kind):
    whole = sample(kind)
    if kind == "redbeat":
        for key in ("redbeat:fortnightly-class", "redbeat:restock-clay"):
            listed = {"redbeat::schedule": {"value": [[key, 1], ["redbeat:poll-kilns", 1]]}}
            for new in damaged(whole[key]["value"]):
                yield whole | listed | {key: {"value": new}}
    else:
        sound = [each for each in whole if "name" not in each.get("fields", each)]
        sound += [each for each in whole if "poll-kilns" in str(each)]
        for entry in (each for each in whole if "restock" in str(each) or "open-day" in str(each)):
            yield from ([*sound, new] for new in damaged(entry))


@pytest.mark.parametrize("kind", KINDS)
def test_no_damage_to_one_entry_stops_the_others(schedules, import_dump, kind):
    for dump in dumps_with_one_damaged_entry(kind):
        plan = import_dump(kind, dump, dry_run=True).plan
        assert "poll-kilns" in [change.name for change in plan.changes]


@pytest.mark.parametrize(
    ("kind", "source", "options", "cause"),
    [
        ("redbet", "x", {}, "did you mean 'redbeat'"),
        ("redbeat", "missing.json", {}, "missing.json: No such file"),
        ("redbeat", sample_path("redbeat"), {"key_prefix": "other:"}, "--key-prefix"),
        ("redbeat", sample_path("redbeat"), {"database": "x"}, "only with celerybeat-mongo"),
        ("redbeat", sample_path("django-celery-beat"), {}, "is not a dump of RedBeat's keys"),
        ("django-celery-beat", sample_path("redbeat"), {}, "holds no periodic task"),
        ("celerybeat-mongo", sample_path("redbeat"), {}, "holds no celerybeat-mongo schedule"),
        ("celerybeat-mongo", __file__, {}, "is not JSON"),
    ],
)
def test_a_wrong_source_is_refused(kind, source, options, cause):
    with pytest.raises(MongoBeatError, match=cause):
        read_scheduler(kind, str(source), ZONE, **options)


@pytest.mark.parametrize("password", ["hunter2", "hunter2/x", "hunter2#x"])
@pytest.mark.parametrize("kind", KINDS)
def test_no_message_holds_a_password(mongod, redis_server, kind, password):
    for url in (
        f"mongodb://potter:{password}@{mongod.address}/celery",
        f"redis://potter:{password}@{redis_server.address}/0",
        f"potter:{password}@{redis_server.address}",
    ):
        with pytest.raises(MongoBeatError) as caught:
            read_scheduler(kind, url, ZONE)
        assert "hunter2" not in str(caught.value)


def test_an_empty_collection_is_named(mongo_url):
    with pytest.raises(MongoBeatError, match="nothing in the collection 'schedules'"):
        read_scheduler("celerybeat-mongo", mongo_url, ZONE)
