"""Quartz's job-scheduling-data XML, for Java and .NET, in versions 1.8 and 2.0."""

from collections.abc import Iterable

from celery_mongo_beat.errors import Problem, ValidationError
from celery_mongo_beat.sync.quartz import xml_triggers
from celery_mongo_beat.sync.quartz.jobs import Contents, Job, JobTrigger, given
from celery_mongo_beat.sync.quartz.xml_fields import Fields
from celery_mongo_beat.sync.quartz.xml_tree import Element, parse

_ROOT = "job-scheduling-data"


class XmlFile:
    def __init__(self, name: str, contents: Contents, timezone: str | None) -> None:
        self._name = name
        self._contents = contents
        self._timezone = timezone

    def read(self, data: bytes) -> None:
        root = parse(data, self._name)
        if root.tag != _ROOT:
            message = f"expected the root <{_ROOT}>, got <{root.tag[:80]}>"
            raise ValidationError([Problem((), message, self._place(root))])
        self._read_all(root.children)

    def _read_all(self, elements: Iterable[Element]) -> None:
        for element in elements:
            try:
                self._read_one(element)
            except ValueError as error:
                what = f"<{element.tag}> {Fields(element).text('name')}".rstrip()
                self._contents.leave_out(self._place(element), what, error)

    def _read_one(self, element: Element) -> None:
        if element.tag in ("schedule", "trigger"):
            self._read_all(element.children)
        elif element.tag == "job":
            self._job(element)
        elif element.tag in xml_triggers.KINDS:
            self._trigger(element)
        elif element.tag == "pre-processing-commands":
            if element.children:
                raise ValueError("a sync removes whatever its file no longer declares")
        elif element.tag == "processing-directives":
            if Fields(element).text("overwrite-existing-data").lower() in ("false", "0"):
                raise ValueError("a sync always updates the schedules of its own file")
        else:
            self._unknown([element])

    def _job(self, element: Element) -> None:
        fields = Fields(element)
        key, job_class = fields.key(), fields.required("job-class", "job-type")
        fields.text("durability", "durable")  # Every schedule outlives its triggers.
        keys = given(
            description=fields.text("description"),
            kwargs=fields.data_map(),
            recover=fields.flag("recover") or None,
        )
        self._contents.add_job(Job(key, self._place(element), job_class, keys))
        self._unknown(fields.unread())

    def _trigger(self, element: Element) -> None:
        fields, place = Fields(element), self._place(element)
        key, job, description = fields.key(), fields.key("job-"), fields.text("description")
        remarks: list[str] = []
        keys = xml_triggers.trigger_keys(element.tag, fields, self._timezone, remarks.append)
        self._contents.triggers.append(JobTrigger(key, place, job, description, keys))
        for remark in remarks:
            self._contents.note(place, f"trigger {key} {remark}")
        self._unknown(fields.unread())

    def _unknown(self, elements: Iterable[Element]) -> None:
        for each in elements:
            # 1.8 has volatility, which only says whether to keep a job across restarts.
            if each.tag not in ("volatility", "volatile") or each.text.strip() != "false":
                what = f"<{each.tag[:80]}>"
                self._contents.leave_out(self._place(each), what, "it is unknown, or repeated")

    def _place(self, element: Element) -> str:
        return f"{self._name}:{element.line}"
