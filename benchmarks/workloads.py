"""The schedules that scenarios store."""

from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from benchmarks.subject.entry import REGISTERED_TASKS, Entry

# Due every second, in a queue of its own. Its first message shows that beat is at work.
PROBE = Entry("probe", queue="probe", every=1)

MIXED_QUEUES = ("celery", "mail", "reports")
ZONES = ("UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata")
# The numbers of tasks, queues, zones and forms share no factor, so every combination occurs.
CRON_FORMS = (
    "{minute} * * * *",
    "{minute} {hour} * * *",
    "{minute} {hour} {day} * *",
    "{minute} {hour} * * {weekday}",
    "{minute} {hour} {day} {month} *",
    "{minute} {hours} * * *",
    "{minute} {hours} * * {weekday}",
)
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def far_off(count: int) -> Iterator[Entry]:
    return (Entry(f"entry{number}") for number in range(count))


def plain_burst(count: int, instant: int) -> Iterator[Entry]:
    """One task, queue and expression, all due at the instant and not again that day."""
    due = datetime.fromtimestamp(instant, UTC)
    cron = f"{due.minute} {due.hour} * * *"
    return (Entry(f"entry{number}", cron=cron, second=due.second) for number in range(count))


def mixed_burst(count: int, instant: int, *, zones: bool) -> Iterator[Entry]:
    """Registered tasks, several queues and zones, and many expressions that meet at the instant."""
    for number in range(count):
        zone = ZONES[number % len(ZONES)] if zones else "UTC"
        due = datetime.fromtimestamp(instant, ZoneInfo(zone))
        cron = CRON_FORMS[number % len(CRON_FORMS)].format(
            minute=due.minute,
            hour=due.hour,
            hours=",".join(map(str, sorted({due.hour, number % 23}))),
            day=due.day,
            month=due.month,
            weekday=WEEKDAYS[due.weekday()],
        )
        yield Entry(
            f"entry{number}",
            task=REGISTERED_TASKS[number % len(REGISTERED_TASKS)],
            queue=MIXED_QUEUES[number % len(MIXED_QUEUES)],
            cron=cron,
            second=due.second,
            timezone=zone,
        )
