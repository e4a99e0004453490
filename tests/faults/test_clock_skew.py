"""A beat's own clock is wrong. It goes by MongoDB's."""

import pytest

from celery_mongo_beat.health import check_health

# Before the product is imported, so that its `from datetime import datetime` gets this class.
SKEW = """
import datetime

skew = json.loads(os.environ["NODE_SETTINGS"]).get("skew", 0)
true_time, true_datetime = time.time, datetime.datetime


class AnyDatetime(type):
    def __instancecheck__(cls, value):
        return isinstance(value, true_datetime)


class SkewedDatetime(true_datetime, metaclass=AnyDatetime):
    def __new__(cls, *args, **kwargs):
        return true_datetime(*args, **kwargs)

    @classmethod
    def now(cls, tz=None):
        return true_datetime.fromtimestamp(time.time(), tz)


if skew:
    import bson  # Its C code must know the true class.

    time.time = lambda: true_time() + skew
    datetime.datetime = SkewedDatetime
"""


@pytest.mark.parametrize(("skew", "side"), [(300, "ahead of"), (-300, "behind")])
def test_a_skewed_beat_takes_over_and_sends_nothing_early(make_rig, skew, side):
    rig = make_rig(SKEW)
    rig.schedules.add("later", task="count", every="4m")
    rig.worker()
    rig.arm("publish")
    rig.beat()
    rig.owe()
    rig.wait_for_trip("publish")

    rig.wait_for_check_in(rig.beat(skew=skew))
    rig.owe(["timely"])

    rig.assert_promises_kept()
    assert any(f"5m {side} MongoDB's" in each for each in check_health(rig.schedules).warnings)
