"""What Quartz files hold, whichever their format."""

from dataclasses import dataclass, field
from typing import NamedTuple

from celery_mongo_beat.errors import printable
from celery_mongo_beat.model.keys import Keys

DEFAULT_GROUP = "DEFAULT"


class QuartzKey(NamedTuple):
    """Identifies a job or a trigger."""

    group: str
    name: str

    def __str__(self) -> str:
        return self.name if self.group == DEFAULT_GROUP else f"{self.group}.{self.name}"


class Job(NamedTuple):
    key: QuartzKey
    place: str
    job_class: str
    keys: Keys  # of a schedule


class JobTrigger(NamedTuple):
    key: QuartzKey
    place: str
    job: QuartzKey
    description: str
    keys: Keys  # of a trigger


class Dependency(NamedTuple):
    place: str
    parent: QuartzKey
    child: QuartzKey
    keys: Keys  # of an entry of `then`


@dataclass
class Contents:
    """Gathered over all the files, since a trigger may name a job of another."""

    jobs: dict[QuartzKey, Job] = field(default_factory=dict)
    triggers: list[JobTrigger] = field(default_factory=list)
    dependencies: list[Dependency] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_job(self, job: Job) -> None:
        if earlier := self.jobs.get(job.key):
            self.note(job.place, f"job {job.key} replaces the one at {earlier.place}")
        self.jobs[job.key] = job

    def note(self, place: str, remark: str) -> None:
        self.notes.append(printable(f"{place}: {remark}"))

    def leave_out(self, place: str, what: str, cause: object) -> None:
        self.note(place, f"{what} is left out: {'; '.join(str(cause).splitlines())}")


def given(**keys: object) -> Keys:
    return {name: value for name, value in keys.items() if value not in (None, "", {}, [])}
