"""A schedule, in terms that every scheduler can express."""

from typing import NamedTuple

MONTH = 30 * 86400
FIELDS = ("minute", "hour", "day_of_month", "month_of_year", "day_of_week")
REGISTERED_TASKS = [f"bench.task{number}" for number in range(5)]


class Entry(NamedTuple):
    """Its name is the task's only argument, which is how a message is traced back to it."""

    name: str
    task: str = "bench.unregistered"
    queue: str = "celery"
    cron: str = ""  # five fields; without it, `every` applies
    second: int = 0  # of the cron's minute
    timezone: str = "UTC"
    every: int = MONTH
    due: bool = False  # its first run is due as soon as it is stored
    priority: int = 0

    @property
    def cron_fields(self) -> dict[str, str]:
        """By the names that Celery's `crontab` gives them."""
        return dict(zip(FIELDS, self.cron.split(), strict=True))
