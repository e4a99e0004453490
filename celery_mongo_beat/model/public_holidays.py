"""The public holidays of a country, a part of one, or a market."""

from datetime import date
from functools import lru_cache

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.keys import Kind, text


@lru_cache(maxsize=1)
def _places() -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The countries and the markets, each with its subdivisions."""
    try:
        import holidays
    except ImportError:
        raise ValueError("needs holidays: pip install 'celery-mongo-beat[holidays]'") from None
    return holidays.list_supported_countries(), holidays.list_supported_financial()


def _read_place(value: object) -> str:
    # YAML 1.1 reads Norway's code as false.
    written = "NO" if value is False else text(50).read(value).strip()
    code, dash, part = written.upper().partition("-")
    countries, markets = _places()
    parts = countries.get(code, markets.get(code))
    if parts is None:
        raise ValueError(
            f"unknown country or market {show(value)}; expected a code such as DE, DE-BY or NYSE"
        )
    if not dash:
        return code
    for known in parts:
        if known.upper() == part:
            return f"{code}-{known}"
    hint = f"; it has {', '.join(parts)}" if parts else ""
    raise ValueError(f"{code} has no subdivision {show(part)}{hint}")


@lru_cache(maxsize=1024)
def holidays_of(place: str, year: int) -> frozenset[date]:
    import holidays

    code, _, part = place.partition("-")
    return frozenset(getattr(holidays, code)(years=year, subdiv=part or None))


PLACE = Kind(_read_place, {"type": "string"})
