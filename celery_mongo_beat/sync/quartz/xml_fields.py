"""The children of one XML element, taken one at a time so that none goes unnoticed."""

import re

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.sync.quartz.jobs import DEFAULT_GROUP, QuartzKey
from celery_mongo_beat.sync.quartz.xml_tree import Element

_FLAGS = {"true": True, "1": True, "false": False, "0": False, "": False}


class Fields:
    def __init__(self, element: Element) -> None:
        self._left: dict[str, Element] = {}
        self._strays: list[Element] = []
        for child in element.children:
            if self._left.setdefault(child.tag, child) is not child:
                self._strays.append(child)

    def text(self, *tags: str) -> str:
        """Of the first of `tags` that is there; they are one field's Java and .NET names."""
        for tag in tags:
            if element := self._left.pop(tag, None):
                self._strays += element.children
                return element.text.strip()
        return ""

    def required(self, *tags: str) -> str:
        if text := self.text(*tags):
            return text
        raise ValueError(f"<{tags[0]}> is missing")

    def number(self, tag: str) -> int | None:
        text = self.text(tag)
        if text and not re.fullmatch(r"[-+]?[0-9]{1,19}", text):
            raise ValueError(f"<{tag}>: expected a whole number, got {show(text)}")
        return int(text) if text else None

    def flag(self, tag: str) -> bool:
        text = self.text(tag)
        if text.lower() not in _FLAGS:
            raise ValueError(f"<{tag}>: expected true or false, got {show(text)}")
        return _FLAGS[text.lower()]

    def key(self, prefix: str = "") -> QuartzKey:
        group = self.text(prefix + "group") or DEFAULT_GROUP
        return QuartzKey(group, self.required(prefix + "name"))

    def data_map(self) -> Keys:
        data: Keys = {}
        element = self._left.pop("job-data-map", None)
        for entry in element.children if element else ():
            fields = Fields(entry)
            key = fields.text("key")
            if entry.tag == "entry" and key:
                data[key] = fields.text("value")
                self._strays += fields.unread()
            else:
                self._strays.append(entry)
        return data

    def unread(self) -> list[Element]:
        return [*self._left.values(), *self._strays]
