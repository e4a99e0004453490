"""Recurrence rules, as in RFC 5545."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, tzinfo
from functools import cached_property, lru_cache

from celery_mongo_beat.model.keys import Keys, Kind, text
from celery_mongo_beat.model.values import DAY, MILLISECOND, resolve_local, wall_clock
from celery_mongo_beat.model.when.base import When, read_key
from celery_mongo_beat.model.when.recurrence import Recurrence
from celery_mongo_beat.model.when.rrule_text import RuleSet, parse_rule_set
from celery_mongo_beat.model.when.rrule_words import rule_set_in_words
from celery_mongo_beat.model.when.wall_clock import count_by_day, first_instant

_TEXT = text(20_000, one_line=False)
_recurrence = lru_cache(maxsize=4096)(Recurrence)


def _read_rrule(value: object) -> str:
    written = "\n".join(_TEXT.read(value).split())
    parse_rule_set(written)
    return written


RRULE = Kind(_read_rrule, _TEXT.schema)


@dataclass(frozen=True, init=False)
class RRule(When):
    """Fires at a rule's occurrences. Without a DTSTART, the rule starts at the anchor."""

    rule: str
    _rules: RuleSet = field(compare=False, repr=False)

    def __init__(self, rule: str, timezone: str | tzinfo = "UTC") -> None:
        written = read_key("rrule", RRULE.read, rule)
        super().__init__(timezone, rule=written, _rules=parse_rule_set(written))

    @property
    def anchored(self) -> bool:
        return self._rules.dtstart is None

    def keys(self) -> Keys:
        return {"rrule": self.rule}

    def describe(self) -> str:
        return f"{self._in_words()} ({self._rule_tz})"

    def estimate(self, start: datetime, end: datetime, anchor: datetime) -> int:
        return count_by_day(self._recurrence(anchor).count_before, start, end, self._rule_tz)

    def _first_from(self, start: datetime, anchor: datetime) -> datetime | None:
        recurrence = self._recurrence(anchor)
        while True:
            earliest = max(start, anchor) if self.anchored else start
            slot = first_instant(recurrence.first_from, earliest, self._rule_tz)
            slots = [slot] if slot and (self._until is None or slot <= self._until) else []
            index = bisect_left(self._extra, start)
            slot = min([*slots, *self._extra[index : index + 1]], default=None)
            if slot is None or not self._rules.exdates:
                return slot
            if (day := wall_clock(slot, self._rule_tz).date()) in self._excluded:
                start = max(self._instant(day + DAY), slot + MILLISECOND)
            elif slot in self._excluded:
                start = slot + MILLISECOND
            else:
                return slot

    def _recurrence(self, anchor: datetime) -> Recurrence:
        rule, dtstart = self._rules.rule, self._rules.dtstart
        if dtstart is not None:
            return _recurrence(rule, _naive(dtstart))
        # BYHOUR=9 means 09:00:00, not the minute and second at which the schedule was made.
        if rule.byhour and not rule.byminute and rule.freq not in ("MINUTELY", "SECONDLY"):
            rule = replace(rule, byminute=(0,))
        if (rule.byhour or rule.byminute) and not rule.bysecond and rule.freq != "SECONDLY":
            rule = replace(rule, bysecond=(0,))
        return _recurrence(rule, wall_clock(anchor, self.tz))

    @cached_property
    def _rule_tz(self) -> tzinfo:
        """A DTSTART that names a zone decides the rule's."""
        return getattr(self._rules.dtstart, "tzinfo", None) or self.tz

    @cached_property
    def _until(self) -> datetime | None:
        until = self._rules.rule.until
        if until is None or isinstance(until, datetime):
            return until and self._instant(until)
        return self._instant(until + DAY) - MILLISECOND

    @cached_property
    def _extra(self) -> Sequence[datetime]:
        return sorted(map(self._instant, self._rules.rdates))

    @cached_property
    def _excluded(self) -> frozenset[date]:
        """Instants, and whole days."""
        exdates = self._rules.exdates
        return frozenset(self._instant(x) if isinstance(x, datetime) else x for x in exdates)

    def _instant(self, stamp: date) -> datetime:
        return resolve_local(_naive(stamp), getattr(stamp, "tzinfo", None) or self._rule_tz)

    def _in_words(self) -> str:
        return rule_set_in_words(self._rules)


def _naive(stamp: date) -> datetime:
    return datetime.combine(stamp, stamp.time() if isinstance(stamp, datetime) else time())
