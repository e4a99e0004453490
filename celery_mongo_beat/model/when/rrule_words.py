"""An RRULE in plain words."""

from collections.abc import Sequence

from celery_mongo_beat.model.days import DAY_NAMES, MONTH_NAMES, listed
from celery_mongo_beat.model.when.rrule_text import FREQUENCIES, Rule, RuleSet

_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")


def rule_set_in_words(rules: RuleSet) -> str:
    rule = rules.rule
    unit = _UNITS[FREQUENCIES.index(rule.freq)]
    weekdays = [
        f"the {_ordinal(place)} {DAY_NAMES[day]}" if place else DAY_NAMES[day]
        for day, place in rule.byday
    ]
    clauses: list[tuple[str, Sequence[object]]] = [
        ("in {}", [MONTH_NAMES[month - 1] for month in rule.bymonth]),
        ("in the {} week", [*map(_ordinal, rule.byweekno)]),
        ("on the {} day of the year", [*map(_ordinal, rule.byyearday)]),
        ("on the {} day of the month", [*map(_ordinal, rule.bymonthday)]),
        ("on {}", weekdays),
        *_time_clauses(rule),
        (f"only the {{}} of these in each {unit}", [*map(_ordinal, rule.bysetpos)]),
        ("from {}", [rules.dtstart] if rules.dtstart else []),
        ("until {}", [rule.until] if rule.until else []),
        ("{}", ["once" if rule.count == 1 else f"{rule.count} times"] if rule.count else []),
        ("except {}", rules.exdates),
        ("and also {}", rules.rdates),
    ]
    every = f"Every {unit}" if rule.interval == 1 else f"Every {rule.interval} {unit}s"
    return ", ".join([every, *(form.format(listed(items)) for form, items in clauses if items)])


def _time_clauses(rule: Rule) -> list[tuple[str, Sequence[object]]]:
    seconds = ("at second {}", rule.bysecond if rule.bysecond != (0,) or not rule.byminute else ())
    if rule.byhour and rule.byminute:
        return [("at {}", [f"{h:02}:{m:02}" for h in rule.byhour for m in rule.byminute]), seconds]
    return [("in hour {}", rule.byhour), ("at minute {}", rule.byminute), seconds]


def _ordinal(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_ordinal(-number)} last"
    suffix = (
        "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    )
    return f"{number}{suffix}"
