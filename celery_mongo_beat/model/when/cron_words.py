"""A cron expression in plain words."""

import re
from functools import lru_cache

from celery_mongo_beat.model.when.cron_expression import CronExpression

_STEP_AFTER_NAME = re.compile(r"(?<=[A-Z])/[0-9]+")
_LONG_NAME = re.compile(r"([A-Z]{3})(?:[A-Z]*DAY|(?!L\b)[A-Z]+)")


def cron_in_words(expression: CronExpression) -> str:
    """Starts in lower case, to be part of a sentence."""
    fields = [_LONG_NAME.sub(r"\1", field) for field in expression.parts]
    quartz = expression.dialect == "quartz"
    if quartz:
        fields = [_STEP_AFTER_NAME.sub("", field) for field in fields]
        fields[5] = "SAT" if fields[5] == "L" else fields[5]
    if expression.day_and:
        return _described(tuple(fields), quartz)
    # cron-descriptor's wording says that both day fields must match.
    by_day, by_weekday = (*fields[:4], "*"), (*fields[:2], "*", *fields[3:])
    return f"{_described(by_day, quartz)}; also {_described(by_weekday, quartz)}"


@lru_cache(maxsize=4096)  # cron-descriptor reads its translations from disk on every call.
def _described(fields: tuple[str, ...], quartz: bool) -> str:
    from cron_descriptor import Options, get_description  # type: ignore[import-untyped]

    # As attributes, which version 1 takes too: django-celery-beat holds projects to that one.
    options = Options()
    options.day_of_week_start_index_zero = not quartz
    options.use_24hour_time_format, options.locale_code = True, "en_US"
    try:
        words: str = get_description(" ".join(fields), options)
    except Exception:  # It raises several types for valid forms that it does not know.
        return f"on the cron schedule {' '.join(fields)}"
    return words[:1].lower() + words[1:]
