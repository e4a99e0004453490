"""The three kinds of XML trigger, as the keys of one of ours."""

from collections.abc import Callable
from datetime import datetime

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.values import MOMENT, moment, zone_of
from celery_mongo_beat.model.when.base import read_key
from celery_mongo_beat.model.when.interval import INTERVAL
from celery_mongo_beat.sync.quartz.jobs import given
from celery_mongo_beat.sync.quartz.xml_fields import Fields
from celery_mongo_beat.sync.quartz.zones import iana_name

Remark = Callable[[str], None]

KINDS = ("simple", "cron", "calendar-interval", "date-interval")

_UNITS = ("millisecond", "second", "minute", "hour", "day", "week", "month", "year")
# Java's MISFIRE_INSTRUCTION_FIRE_NOW and .NET's FireNow are both "firenow". None is our default.
_MISFIRE = {
    **dict.fromkeys(("", "smartpolicy", "instructionnotset", "firenow", "fireoncenow")),
    "reschedulenowwithexistingrepeatcount": None,
    "reschedulenowwithremainingrepeatcount": None,
    "reschedulenextwithexistingcount": "skip",
    "reschedulenextwithremainingcount": "skip",
    "donothing": "skip",
    "ignoremisfirepolicy": "all",
}


def trigger_keys(kind: str, fields: Fields, timezone: str | None, remark: Remark) -> Keys:
    """`timezone` is that of the machine that ran Quartz."""
    start, end = _moment(fields, "start-time"), _moment(fields, "end-time")
    delay = fields.number("start-time-seconds-in-future")
    instruction = _instruction(fields.text("misfire-instruction"), remark)
    if kind == "cron":
        keys = given(cron=fields.required("cron-expression"))
    elif kind == "simple":
        keys = _simple(fields, start, delay, remark)
        instruction = _simple_instruction(instruction, keys, remark)
    else:
        keys = {"every": _calendar_interval(fields)}
    if zone := fields.text("time-zone"):
        keys["timezone"] = iana_name(zone)
        start, end = _on_host_clock(start, timezone, remark), _on_host_clock(end, timezone, remark)
    if not start and kind == "cron" and delay:
        remark(f"does not wait the {delay} seconds of start-time-seconds-in-future")
    elif not start and "every" in keys and keys.get("max_runs") != 1:
        was = f"{delay} seconds after Quartz starts" if delay else "as Quartz starts"
        remark(f"first runs one interval after the first sync, not {was}")
    if calendar := fields.text("calendar-name"):
        remark(
            f"excludes no times: the calendar {show(calendar)} is defined in code; "
            "add it under `calendars` and name it with `calendar`"
        )
    return keys | given(
        start_at=None if "at" in keys else start,
        end_at=end,
        misfire=_MISFIRE[instruction],
        priority=fields.number("priority"),
        kwargs=fields.data_map(),
    )


def _simple(fields: Fields, start: str | None, delay: int | None, remark: Remark) -> Keys:
    repeats, interval = fields.number("repeat-count"), fields.number("repeat-interval")
    if repeats:
        if not interval:
            raise ValueError("it repeats, but has no <repeat-interval>")
        every = read_key("<repeat-interval>", INTERVAL.read, f"{interval}ms")
        if repeats != -1:
            remark(
                f"runs {repeats + 1} times in all; the count does not restart with the scheduler"
            )
        return given(every=every, max_runs=None if repeats == -1 else repeats + 1)
    if interval and repeats is None:
        remark("has a <repeat-interval> but no <repeat-count>, so it does not repeat")
    if start:
        return {"at": start}
    remark("runs once, after the first sync, and not each time the scheduler starts")
    return {"every": f"{delay or 1}s", "max_runs": 1}


def _simple_instruction(instruction: str, keys: Keys, remark: Remark) -> str:
    if instruction.startswith("reschedulenow") and "every" in keys:
        remark("keeps its times after a misfire, where Quartz would count on from the late run")
    if "remaining" in instruction and keys.get("max_runs", 1) > 1:
        remark("does not count missed runs against max_runs")
    smart = instruction in ("", "smartpolicy", "instructionnotset")
    # For an endless simple trigger, the smart policy is to wait for the next slot.
    return "donothing" if smart and "every" in keys and "max_runs" not in keys else instruction


def _calendar_interval(fields: Fields) -> str:
    count, unit = fields.number("repeat-interval"), fields.text("repeat-interval-unit") or "day"
    if count is None:
        raise ValueError("<repeat-interval> is missing")
    if unit.lower().removesuffix("s") not in _UNITS:
        raise ValueError(f"<repeat-interval-unit>: expected SECOND to YEAR, got {show(unit)}")
    return str(read_key("<repeat-interval>", INTERVAL.read, f"{count} {unit.lower()}"))


def _instruction(written: str, remark: Remark) -> str:
    word = written.lower().replace("_", "").removeprefix("misfireinstruction")
    if word in _MISFIRE:
        return word
    remark(f"has the unknown misfire instruction {show(written)}; the smart policy is used")
    return ""


def _moment(fields: Fields, tag: str) -> str | None:
    text = fields.text(tag)
    return read_key(f"<{tag}>", MOMENT.read, text) if text else None


def _on_host_clock(canon: str | None, timezone: str | None, remark: Remark) -> str | None:
    """Quartz reads a time without an offset in its machine's zone, and not in the trigger's."""
    if canon is None or datetime.fromisoformat(canon).tzinfo:
        return canon
    if timezone is None:
        remark(f"reads {canon} in its own zone, where Quartz used the machine's; give --timezone")
        return canon
    return str(MOMENT.read(moment(canon, timezone).astimezone(zone_of(timezone))))
