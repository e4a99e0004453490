"""What fires when."""

from collections import Counter
from datetime import timedelta

import pytest
from celery.schedules import crontab
from celery.signals import before_task_publish

from celery_mongo_beat import ValidationError
from celery_mongo_beat.model.misfire import MOST_CATCH_UP_RUNS
from tests.harness.messages import messages
from tests.harness.stepping import slots, utc


def skips(beat, name):
    return [(r.reason, r.slot, r.count) for r in beat.schedules.history(name, state="skipped")]


def test_a_daily_interval_runs_once_a_day_with_a_deploy_every_six_hours(start_beat):
    now, sent = utc("08:00"), []
    for deploy in range(12):
        entries = {"daily": {"task": "t", "schedule": 86400, "args": [deploy]}}
        with start_beat(now, beat_schedule=entries) as beat:
            sent += beat.run_for("6h")
            now = beat.clock.now()

    assert slots(sent) == [utc(f"2027-03-0{day} 08:00") for day in (2, 3, 4)]


def test_a_midnight_cron_made_in_the_evening_first_runs_at_midnight(start_beat):
    beat = start_beat("20:00", beat_schedule={"a": {"task": "t", "schedule": crontab(0, 0)}})

    assert slots(beat.run_for("5h")) == [utc("2027-03-02 00:00")]


def test_an_edit_to_an_earlier_hour_fires_nothing_today(beat):
    beat.schedules.add("a", task="t", cron="0 9 * * *")
    beat.run_until(utc("15:00"))

    assert beat.schedules.update("a", cron="0 12 * * *").next_run_at == utc("2027-03-02 12:00")
    assert beat.tick() == []


def test_slots_that_pass_in_a_pause_are_recorded_and_not_owed(beat):
    beat.schedules.add("a", task="t", cron="0 9 * * *")
    beat.run_until(utc("10:00"))
    beat.schedules.pause("a", "audit")
    assert beat.run_until(utc("2027-03-03 15:00")) == []
    assert beat.schedules.get("a").pause_reason == "audit"

    beat.schedules.resume("a")

    info = beat.schedules.get("a")
    assert info.next_run_at == utc("2027-03-04 09:00")
    assert (info.state, info.last_run_at, info.run_count) == ("active", utc("09:00"), 1)
    assert skips(beat, "a") == [("paused", utc("2027-03-02 09:00"), 2)]


@pytest.mark.parametrize(
    ("cron", "start", "hours", "expected"),
    [
        ("0 9 * * *", "2027-03-27 12:00", 24, ["2027-03-28 07:00"]),
        ("30 2 * * *", "2027-03-27 12:00", 24, ["2027-03-28 01:30"]),
        ("30 2 * * *", "2027-10-30 12:00", 24, ["2027-10-31 00:30"]),
        ("0 * * * *", "2027-10-30 23:30", 3, [f"2027-10-31 0{hour}:00" for hour in range(3)]),
    ],
)
def test_daylight_saving(start_beat, cron, start, hours, expected):
    beat = start_beat(start, timezone="Europe/Berlin")
    beat.schedules.add("a", task="t", cron=cron)

    assert slots(beat.run_for(hours * 3600)) == [utc(each) for each in expected]


def test_each_schedule_keeps_its_own_zone(start_beat):
    beat = start_beat("2027-06-01 12:00")
    for zone in ("Asia/Tokyo", "Europe/Lisbon"):
        beat.schedules.add(zone, task="t", cron="0 8 * * *", timezone=zone)

    assert [(run.name, run.slot) for run in beat.run_for("1d")] == [
        ("Asia/Tokyo", utc("2027-06-01 23:00")),
        ("Europe/Lisbon", utc("2027-06-02 07:00")),
    ]


def test_an_app_without_utc_sends_one_message_for_one_slot(start_beat, broker_url):
    entries = {"a": {"task": "t", "schedule": crontab(0, 9)}}
    beat = start_beat(enable_utc=False, timezone="America/Chicago", beat_schedule=entries)

    assert slots(beat.run_for("20h")) == [utc("15:00")]
    assert len(messages(broker_url)) == 1


def test_no_slot_repeats_when_the_clock_is_set_back_a_day(beat):
    beat.schedules.add("a", task="t", cron="0 9 * * *")
    first = beat.run_until(utc("2027-03-02 10:00"))

    beat.clock.set(utc("10:00"))
    beat.schedules.update("a", cron="0 9,21 * * *")
    again = beat.run_until(utc("2027-03-02 22:00"))

    assert slots(first) == [utc("09:00"), utc("2027-03-02 09:00")]
    assert slots(again) == [utc("2027-03-02 21:00")]


def test_the_last_day_of_each_month(start_beat):
    beat = start_beat("2028-02-01 00:00")
    beat.schedules.add("a", task="t", cron="0 18 L * *")

    expected = [utc(f"2028-{day} 18:00") for day in ("02-29", "03-31", "04-30")]
    assert beat.schedules.upcoming("a", 3) == expected
    assert slots(beat.run_until("2028-05-01")) == expected


@pytest.mark.parametrize(
    "when",
    [
        {"rrule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=9;COUNT=3"},
        {"every": "2 weeks", "start_at": "2027-03-05 09:00", "max_runs": 3},
    ],
)
def test_every_second_friday_three_times(beat, when):
    beat.schedules.add("a", task="t", **when)

    expected = [utc(f"2027-{day} 09:00") for day in ("03-05", "03-19", "04-02")]
    assert beat.schedules.upcoming("a") == expected
    assert slots(beat.run_for("90d")) == expected
    assert beat.schedules.get("a").state == "finished"


def test_a_fixed_interval_keeps_its_grid_when_the_zone_changes(beat):
    beat.schedules.add("a", task="t", every="1h")
    beat.run_for("20m")

    assert beat.schedules.update("a", timezone="Asia/Tokyo").next_run_at == utc("09:00")


def test_raising_max_runs_revives_a_finished_schedule(beat):
    beat.schedules.add("a", task="t", every="1h", max_runs=2)
    assert len(beat.run_for("5h")) == 2

    beat.schedules.update("a", max_runs=3)

    assert slots(beat.run_for("5h")) == [utc("14:00")]


@pytest.mark.parametrize(
    ("misfire", "sent", "skipped"),
    [
        ("skip", [], [("missed", utc("10:00"), 3)]),
        ("once", ["12:00"], [("coalesced", utc("10:00"), 2)]),
        ("all", ["10:00", "11:00", "12:00"], []),
    ],
)
def test_an_outage_of_all_beats(start_beat, misfire, sent, skipped):
    beat = start_beat("09:50")
    beat.schedules.add("a", task="t", cron="0 * * * *", misfire=misfire)

    beat.clock.set(utc("12:10"))

    assert slots(beat.tick()) == [utc(each) for each in sent]
    assert skips(beat, "a") == skipped
    assert beat.schedules.get("a").next_run_at == utc("13:00")


def test_skip_still_sends_a_run_within_the_threshold(beat):
    beat.schedules.add("a", task="t", cron="0 * * * *", misfire="skip")
    beat.clock.set(utc("10:00:59"))

    assert slots(beat.tick()) == [utc("10:00")]


def test_celerys_starting_deadline_skips_a_late_crontab(start_beat):
    entries = {"a": {"task": "t", "schedule": crontab(0)}, "b": {"task": "t", "schedule": 3600}}
    beat = start_beat(beat_schedule=entries, beat_cron_starting_deadline=10)
    beat.clock.set(utc("09:00:11"))

    assert [run.name for run in beat.tick()] == ["b"]


def test_a_year_of_overdue_seconds_is_one_run_and_one_record(beat):
    beat.schedules.add("a", task="t", every=1)
    beat.clock.advance("365d")

    assert slots(beat.tick()) == [beat.clock.now()]
    assert skips(beat, "a") == [("coalesced", utc("08:00:01"), 365 * 86400 - 1)]


def test_catching_up_stops_at_the_cap_and_records_the_rest(beat):
    beat.schedules.add("a", task="t", every=1, misfire="all")
    beat.clock.advance(5000)

    sent = slots(beat.tick())

    assert (len(sent), sent[0], sent[-1]) == (MOST_CATCH_UP_RUNS, utc("08:00:01"), beat.clock.now())
    assert sent == sorted(sent)
    assert skips(beat, "a")[0][2] == 5000 - MOST_CATCH_UP_RUNS


def test_a_start_that_has_passed_owes_nothing(start_beat):
    beat = start_beat("10:05")
    beat.schedules.add("a", task="t", cron="0 16 * * *", start_at=utc("10:00"))

    assert slots(beat.run_for("7h")) == [utc("16:00")]


def test_an_interval_first_runs_at_its_start(start_beat):
    beat = start_beat("2027-02-25 12:00")
    beat.schedules.add("a", task="t", every="7 days", start_at="2027-03-01 08:00")

    assert slots(beat.run_for("12d")) == [utc("08:00"), utc("2027-03-08 08:00")]


def test_no_slot_falls_after_the_end_and_messages_do_not_expire_with_it(start_beat, broker_url):
    beat = start_beat("11:57:30")
    beat.schedules.add("a", task="t", cron="* * * * *", end_at=utc("12:00"))

    assert slots(beat.run_for("1h")) == [utc("11:58"), utc("11:59"), utc("12:00")]
    assert {each.headers["expires"] for each in messages(broker_url)} == {None}


def test_a_one_off_runs_once_across_a_restart(start_beat):
    entries = {"declared": {"task": "t", "at": utc("09:00")}}
    with start_beat(beat_schedule=entries) as beat:
        beat.schedules.add("added", task="t", at=utc("09:00"))
        assert len(beat.run_until(utc("09:00"))) == 2

    assert start_beat("09:00:01", beat_schedule=entries).run_for("1h") == []


def test_a_far_one_off_is_published_when_due_with_no_eta(beat, broker_url):
    beat.schedules.add("a", task="t", at="2027-03-04 08:00")
    beat.run_until("2027-03-04 07:59:59.999")
    assert messages(broker_url) == []

    beat.run_for("1ms")

    assert [each.headers["eta"] for each in messages(broker_url)] == [None]


def test_a_finished_one_off_from_the_api_is_tidied_with_the_history(start_beat, database):
    beat = start_beat(beat_schedule={"declared": {"task": "t", "at": utc("09:00")}})
    beat.schedules.add("added", task="t", at=utc("09:00"))
    beat.run_until(utc("09:00"))

    expiries = {
        each["name"]: each.get("expire_at") for each in database.celery_beat_schedules.find()
    }
    assert expiries == {"added": utc("09:00") + timedelta(days=30), "declared": None}
    assert database.celery_beat_schedules.index_information()["expiry"]["expireAfterSeconds"] == 0


def test_a_finished_one_off_can_be_given_a_new_time(beat):
    beat.schedules.add("a", task="t", at=utc("09:00"))
    beat.run_for("2h")

    beat.schedules.update("a", at=utc("11:00"))

    assert slots(beat.run_for("2h")) == [utc("11:00")]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cron": "0 0 30 2 *"}, "a.cron: names a time that never occurs"),
        ({"cron": "61 * * * *"}, "a.cron: .*61"),
        ({"every": 0}, "a.every"),
        ({"every": 5, "timezone": "Europe/Berln"}, "a.timezone: .*Europe/Berlin"),
        ({"every": 5, "start_at": "2027-05-01", "end_at": "2027-04-01"}, "a.end_at: .*before"),
        ({"cron": "0 9 * * SAT", "calendar": "weekend"}, "a.calendar: excludes every slot"),
        ({"every": 5, "calendar": "weekends"}, "a.calendar: .*did you mean 'weekend'"),
        ({"triggers": {"x": {"kwargs": {"k": 1}}}}, "a.triggers.x: needs one of"),
    ],
)
def test_an_impossible_schedule_is_refused(beat, keys, message):
    beat.schedules.set_calendar("weekend", weekdays="sat-sun")

    with pytest.raises(ValidationError, match=message):
        beat.schedules.add("a", task="t", **keys)
    assert beat.schedules.count() == 0


def test_jitter_spreads_runs_and_is_never_early_and_never_drifts(start_beat):
    beat = start_beat("08:30")
    beat.schedules.add_many(
        {f"s{n}": {"task": "t", "cron": "0 * * * *", "jitter": 300} for n in range(100)}
    )

    runs = beat.run_until(utc("10:30"))

    assert Counter(slots(runs)) == {utc("09:00"): 100, utc("10:00"): 100}
    delays = {(run.name, (run.sent_at - run.slot).total_seconds()) for run in runs}
    assert len(delays) == 100
    assert all(0 <= seconds < 300 for _, seconds in delays)
    assert len({seconds // 60 for _, seconds in delays}) == 5


def test_jitter_never_passes_the_next_slot(beat):
    beat.schedules.add_many(
        {f"s{n}": {"task": "t", "every": 10, "jitter": "1h"} for n in range(10)}
    )

    runs = beat.run_for("39999ms")

    assert len(runs) == 30
    assert all(run.sent_at - run.slot < timedelta(seconds=10) for run in runs)


def test_priority_orders_runs_that_are_due_together(beat, broker_url):
    for name, priority in (("low", 1), ("usual", None), ("high", 9)):
        beat.schedules.add(name, task=name, cron="0 9 * * *", priority=priority)

    beat.run_for("1h")

    assert [each.task for each in messages(broker_url)] == ["high", "usual", "low"]


def test_an_urgent_schedule_is_free_to_fire_again_before_lesser_runs_are_sent(beat):
    beat.schedules.add("high", task="high", cron="0 9 * * *", priority=9)
    beat.schedules.add("low", task="low", cron="0 9 * * *")
    counts = {}

    def note(sender, **_):
        counts[sender] = beat.schedules.get("high").run_count

    before_task_publish.connect(note)
    try:
        beat.run_for("1h")
    finally:
        before_task_publish.disconnect(note)

    assert counts == {"high": 0, "low": 1}


def test_each_trigger_has_its_own_kwargs_zone_and_misfire_rule(beat):
    triggers = {
        "full": {"cron": ["0 9 * * *", "0 9 * * MON"], "kwargs": {"full": True}},
        "tokyo": {"cron": "0 19 * * *", "timezone": "Asia/Tokyo", "misfire": "skip"},
    }
    beat.schedules.add("a", task="t", kwargs={"full": False, "to": "all"}, triggers=triggers)

    assert [(run.trigger, run.slot, run.kwargs) for run in beat.run_for("3h")] == [
        ("full", utc("09:00"), {"full": True, "to": "all"}),
        ("tokyo", utc("10:00"), {"full": False, "to": "all"}),
    ]
    beat.clock.advance("1d")
    assert [run.trigger for run in beat.tick()] == ["full"]


def test_a_slot_that_is_owed_when_its_trigger_is_replaced_follows_the_misfire_rule(beat):
    for misfire in ("once", "skip"):
        beat.schedules.add(misfire, task="t", cron="0 9 * * *", misfire=misfire)
    beat.clock.set(utc("09:30"))

    for misfire in ("once", "skip"):
        beat.schedules.update(misfire, cron="0 18 * * *")

    assert [(run.name, run.slot) for run in beat.tick()] == [("once", utc("09:00"))]
    assert skips(beat, "skip") == [("missed", utc("09:00"), 1)]
