from collections import Counter

import pytest

from celery_mongo_beat.model.lookahead import upcoming
from celery_mongo_beat.model.values import DAY
from celery_mongo_beat.store.overview import Overview
from celery_mongo_beat.web.chart import chart_of
from celery_mongo_beat.web.forecast import BAR, BARS, forecast


def forecast_of(schedules):
    return forecast(Overview(schedules.store.connection), schedules.store.clock.now())


@pytest.mark.parametrize(
    "keys",
    [
        {"every": "47s"},
        {"every": "7h"},
        {"every": "1h", "jitter": "30m"},
        {"every": "1m", "max_runs": 25},
        {"every": "2m", "between": "09:05-17:00"},
        {"cron": "* * * * *"},
        {"cron": "*/20 3-7 * * * ?", "timezone": "Asia/Kathmandu"},
        {"rrule": "FREQ=MINUTELY;INTERVAL=3"},
        {"triggers": {"a": {"cron": "0 9 * * *"}, "b": {"every": "5h"}}},
    ],
)
def test_each_bar_counts_the_upcoming_runs(schedules, keys):
    now = schedules.store.clock.now()
    schedules.add("report", task="t", **keys)
    result = forecast(Overview(schedules.store.connection), now)
    times = upcoming(schedules.store.schedules.read(["report"])["report"], now, 2000)
    bars = Counter((each - result.start) // BAR for each in times if each < result.start + DAY)
    assert result.exact
    assert result.runs["shop"] == [bars[bar] for bar in range(BARS)]


def test_paused_schedules_are_left_out(schedules):
    schedules.add("report", task="t", every="1m", paused=True)
    assert chart_of(forecast_of(schedules)).total == 0


def test_a_pile_up_is_named(schedules):
    moment = schedules.store.clock.now() + DAY / 2
    schedules.add_many({f"job-{n}": {"task": "t", "at": moment} for n in range(40)})
    schedules.add("steady", task="t", every="5m")
    [pile_up] = chart_of(forecast_of(schedules)).pile_ups
    assert pile_up.runs == 42
    assert pile_up.start <= moment < pile_up.start + BAR


def test_many_schedules_are_estimated_and_the_page_says_so(client, schedules):
    moment = schedules.store.clock.now() + DAY / 2
    schedules.add_many({f"job-{n}": {"task": "t", "at": moment} for n in range(3000)})
    page = client.get("/").text
    assert "about 3,000 runs" in page
    assert "Estimated from a random" in page
