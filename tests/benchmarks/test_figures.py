"""The benchmarks' arithmetic and workloads: published figures rest on them."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim

from benchmarks.measures import burst_figures, probe_delays
from benchmarks.observer import Arrival
from benchmarks.report import table
from benchmarks.workloads import mixed_burst


def test_a_burst_counts_each_schedule_once_and_a_missing_one_as_latest():
    sent = [("a", 99.5), ("b", 101), ("c", 102), ("b", 105)]
    arrivals = [Arrival(name, time, None) for name, time in sent]

    assert burst_figures(arrivals, count=4, instant=100, ended=110) == {
        "late_p50_s": 1,
        "late_p99_s": 10,
        "sends_per_s": 0.3,
        "missing": 1,
        "duplicates": 1,
        "early": 1,
    }


def test_a_probe_is_late_from_the_first_slot_that_it_owed():
    stated = [Arrival("probe", t, slot) for t, slot in [(10.3, 10.2), (11.3, 11.2), (14.7, 14.2)]]
    unstated = [Arrival("probe", arrival.time, None) for arrival in stated]

    assert probe_delays(stated, drifts=False) == pytest.approx([0.1, 2.5])
    assert probe_delays(unstated, drifts=False) == pytest.approx([0.3, 2.7])
    assert probe_delays(unstated, drifts=True, since=12) == pytest.approx([2.4])


def test_every_expression_of_a_mixed_burst_next_fires_at_the_instant():
    instant = datetime(2030, 12, 31, 23, 45, tzinfo=UTC)
    entries = list(mixed_burst(500, int(instant.timestamp()), zones=True))

    assert len({entry.cron for entry in entries}) > 100
    for entry in entries:
        before = (instant - timedelta(minutes=30)).astimezone(ZoneInfo(entry.timezone))
        assert next(CronSim(entry.cron, before)) == instant


def test_a_ratio_above_one_favours_ours_for_both_delays_and_rates():
    results = [
        {"scenario": scenario, "n": 10, "scheduler": name, measure: value}
        for scenario, measure in [("burst", "late_p99_s"), ("load", "stored_per_s")]
        for name, value in [("ours", 1), ("redbeat", 4)]
    ]

    assert "| burst | 10 | late_p99_s | 1 | 4 | 4 |" in table(results)
    assert "| load | 10 | stored_per_s | 1 | 4 | 0.25 |" in table(results)
