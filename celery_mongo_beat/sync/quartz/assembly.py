"""Joins jobs with their triggers and dependencies into schedules."""

from collections import defaultdict
from collections.abc import Container
from datetime import UTC, datetime
from graphlib import CycleError, TopologicalSorter
from itertools import count, pairwise

from celery_mongo_beat.model.keys import NAME, Keys
from celery_mongo_beat.model.schedule_keys import LINK_KEYS, MOST_TRIGGERS, SCHEDULE_KEYS
from celery_mongo_beat.sync.quartz.checks import check_job, has_slots_left
from celery_mongo_beat.sync.quartz.jobs import (
    DEFAULT_GROUP,
    Contents,
    Dependency,
    Job,
    JobTrigger,
    QuartzKey,
    given,
)
from celery_mongo_beat.sync.quartz.task_names import TaskNames

_LONGEST_DESCRIPTION = SCHEDULE_KEYS["description"].kind.schema["maxLength"]
_MOST_LINKS = SCHEDULE_KEYS["then"].kind.schema["anyOf"][1]["maxItems"]


class Assembly:
    """Whatever would not validate is left out, with a note."""

    def __init__(self, contents: Contents, tasks: TaskNames, timezone: str | None) -> None:
        self._contents = contents
        self._tasks = tasks
        self._timezone = timezone
        self._now = datetime.now(UTC).replace(microsecond=0)
        self._schedules: dict[str, Keys] = {}
        self._names: dict[QuartzKey, str] = {}
        self._namesakes: dict[str, list[QuartzKey]] = defaultdict(list)

    def schedules(self) -> dict[str, Keys]:
        for job in self._contents.jobs.values():
            self._add_job(job)
        self._add_links()
        for name, triggers in self._sound_triggers().items():
            self._add_triggers(name, list(triggers.values()))
        return {
            name: {key: keys[key] for key in SCHEDULE_KEYS if key in keys}
            for name, keys in self._schedules.items()
        }

    def _add_job(self, job: Job) -> None:
        name = _unused(str(job.key), self._schedules)
        group = None if job.key.group == DEFAULT_GROUP else job.key.group
        keys = given(task=self._tasks.of(job.job_class), group=group) | job.keys
        try:
            check_job(name, keys)
        except ValueError as error:
            self._contents.leave_out(job.place, f"job {str(job.key)[:200]}", error)
            return
        if name != str(job.key):
            self._contents.note(job.place, f"job {job.key} is named {name}, as its name is taken")
        self._schedules[name], self._names[job.key] = keys, name
        self._namesakes[job.key.name].append(job.key)

    def _name_of(self, job: QuartzKey, place: str) -> str:
        if job in self._names:
            return self._names[job]
        others = self._namesakes.get(job.name, [])
        if job.group == DEFAULT_GROUP and len(others) == 1 and job not in self._contents.jobs:
            self._contents.note(place, f"job {job} is taken to be {others[0]}")
            return self._names[others[0]]
        raise ValueError(f"there is no job {job}; convert the file that defines it along with this")

    def _sound_triggers(self) -> dict[str, dict[QuartzKey, JobTrigger]]:
        by_schedule: dict[str, dict[QuartzKey, JobTrigger]] = defaultdict(dict)
        for trigger in self._contents.triggers:
            key, place = trigger.key, trigger.place
            try:
                siblings = by_schedule[self._name_of(trigger.job, place)]
                if not key.name:
                    key = key._replace(name=f"trigger-{len(siblings) + 1}")
                NAME.read(str(key))
                if not has_slots_left(trigger.keys, self._timezone, self._now):
                    self._contents.note(place, f"trigger {key} lies in the past, and will not run")
            except ValueError as error:
                self._contents.leave_out(place, f"trigger {str(key)[:200]}", error)
                continue
            if key in siblings:
                self._contents.note(place, f"trigger {key} replaces that at {siblings[key].place}")
            siblings[key] = trigger._replace(key=key)
        return by_schedule

    def _add_triggers(self, name: str, triggers: list[JobTrigger]) -> None:
        job = self._schedules[name]
        for start in range(0, len(triggers), MOST_TRIGGERS):
            share, part = triggers[start : start + MOST_TRIGGERS], name
            if start:
                part = _unused(name, self._schedules)
                remark = f"{name} has over {MOST_TRIGGERS} triggers, so these go on in {part}"
                self._contents.note(share[0].place, remark)
            self._schedules[part] = job | self._with_triggers(job, share)

    def _with_triggers(self, job: Keys, triggers: list[JobTrigger]) -> Keys:
        """A trigger of ours has no description, so the schedule's holds them all."""
        named: dict[str, Keys] = {}
        lines = [job["description"]] if "description" in job else []
        for trigger in triggers:
            name = _unused(trigger.key.name, named)
            named[name] = trigger.keys
            lines += [f"{name}: {trigger.description}"] if trigger.description else []
        description = "\n".join(lines)
        if len(description) > _LONGEST_DESCRIPTION:
            self._contents.note(triggers[0].place, "the triggers' descriptions are cut short")
        return given(triggers=named, description=description[:_LONGEST_DESCRIPTION])

    def _add_links(self) -> None:
        links: dict[tuple[str, str], list[tuple[Dependency, Keys]]] = defaultdict(list)
        for each in self._contents.dependencies:
            try:
                parent = self._name_of(each.parent, each.place)
                child = self._name_of(each.child, each.place)
                links[parent, child].append((each, LINK_KEYS.read({"run": child, **each.keys})))
            except ValueError as error:
                self._contents.leave_out(each.place, "this dependency", error)
        while cycle := _cycle(list(links)):
            last = max(pairwise(cycle), key=list(links).index)
            for each, _ in links.pop(last):
                cause = f"it closes the cycle {' -> '.join(cycle)}"
                self._contents.leave_out(each.place, "this dependency", cause)
        for (parent, _), found in links.items():
            then = self._schedules[parent].setdefault("then", [])
            for each, keys in found:
                if len(then) < _MOST_LINKS:
                    then.append(keys)
                else:
                    cause = f"the limit is {_MOST_LINKS:,} for one job"
                    self._contents.leave_out(each.place, "this dependency", cause)


def _cycle(edges: list[tuple[str, str]]) -> list[str]:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for parent, child in edges:
        sorter.add(child, parent)
    try:
        sorter.prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _unused(name: str, taken: Container[str]) -> str:
    if name not in taken:
        return name
    return next(each for n in count(2) if (each := f"{name}-{n}") not in taken)
