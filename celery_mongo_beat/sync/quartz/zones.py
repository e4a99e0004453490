"""Zone names that .NET and Java accept beside the IANA ones."""

from tzlocal.windows_tz import win_tz

from celery_mongo_beat.model.values import ZONE
from celery_mongo_beat.model.when.base import read_key

# What java.util.TimeZone takes these to mean. EST, MST and HST are IANA names too.
_JAVA = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "ECT": "Europe/Paris",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "NST": "Pacific/Auckland",
    "PST": "America/Los_Angeles",
}
_ALIASES = {name.lower(): zone for name, zone in (win_tz | _JAVA | {"UTC": "UTC"}).items()}


def iana_name(written: object) -> str:
    return str(read_key("time-zone", ZONE.read, _ALIASES.get(str(written).lower(), written)))
