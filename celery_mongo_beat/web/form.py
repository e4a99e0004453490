"""A schedule's keys as the texts of a form, and back. The client does all the validating."""

from collections.abc import Mapping
from typing import Any

from celery_mongo_beat.errors import Problem, ValidationError, invalid, problems_of
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.schedule_keys import SCHEDULE_KEYS
from celery_mongo_beat.model.when import WHEN_KEYS
from celery_mongo_beat.web.formats import as_json

Texts = dict[str, str]

KINDS = ("cron", "every", "at", "rrule", "solar")

_PLAIN = ("task", "description", "group", "queue", "timezone", "misfire", "overlap")
_JSON = ("args", "kwargs")
_FIELDS = ("name", *_PLAIN, *_JSON, "kind", "when", "more")
# These share the field `more`, as one JSON object.
OTHER_KEYS = [key for key in SCHEDULE_KEYS if key not in (*_PLAIN, *_JSON, *KINDS)]


def texts_of(keys: Keys) -> Texts:
    kind = next((each for each in KINDS if each in keys), "")
    when = keys.get(kind, "")
    if not isinstance(when, str):
        when = "\n".join(when) if isinstance(when, list) else as_json(when)
    others = {key: keys[key] for key in OTHER_KEYS if key in keys}
    texts = {key: keys.get(key, "") for key in _PLAIN}
    texts |= {key: as_json(keys[key]) for key in _JSON if key in keys}
    return posted(texts | {"kind": kind, "when": when, "more": as_json(others) if others else ""})


def posted(form: Mapping[str, str], prefix: str = "") -> Texts:
    """Browsers rewrite line ends, which must not count as an edit."""
    texts = {field: form.get(prefix + field, "") for field in _FIELDS}
    return {f: text.replace("\r\n", "\n").replace("\r", "\n") for f, text in texts.items()}


def changes(before: Texts, after: Texts) -> Keys:
    """What `update` takes: only the keys that were edited, so that all others stay as stored."""
    old, new = keys_of(before), keys_of(after)
    changed = {
        key: new.get(key)
        for key in old | new
        if codec.encode(old.get(key)) != codec.encode(new.get(key))
    }
    if before["kind"] != after["kind"]:  # `between` and the like go with the old kind
        changed = {key: None for key in old if key in WHEN_KEYS} | changed
    return changed


def keys_of(texts: Texts) -> Keys:
    keys: Keys = {key: texts[key].strip() for key in _PLAIN if texts[key].strip()}
    problems: list[Problem] = []
    for field in (*_JSON, "when", "more"):
        try:
            keys |= _read(field, texts[field].strip(), texts["kind"])
        except ValueError as error:
            problems += problems_of(error, field)
    if problems:
        raise ValidationError(problems)
    return keys


def by_field(error: ValidationError, name: str) -> dict[str, list[str]]:
    """Each problem under the field that it is about."""
    found: dict[str, list[str]] = {}
    for problem in error.problems:
        path = problem.path[1:] if problem.path[:1] == (name[:200],) else problem.path
        key = str(path[0]) if path else "name"
        field = "when" if key in KINDS else key if key in _FIELDS else "more"
        rest = path if field == "more" and key != "more" else path[1:]
        found.setdefault(field, []).append(str(Problem(rest, problem.message)))
    return found


def _read(field: str, text: str, kind: str) -> Keys:
    if field == "when":
        return {kind: _when(kind, text)} if kind else {}
    if not text:
        return {}
    return _others(_json(text)) if field == "more" else {field: _json(text)}


def _when(kind: str, text: str) -> Any:
    if kind not in KINDS:
        raise ValueError(f"expected one of {', '.join(KINDS)}")
    if not text:
        raise ValueError("say when it runs, or choose None")
    if kind == "solar" and text.startswith("{"):
        return _json(text)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    return lines if kind in ("cron", "at") and len(lines) > 1 else text


def _others(value: Any) -> Keys:
    if not isinstance(value, dict):
        raise ValueError('expected a JSON object, such as {"jitter": "30s"}')
    for key in value:
        if key in (*_PLAIN, *_JSON, *KINDS, "name"):
            raise invalid("has a field of its own", key)
    return value


def _json(text: str) -> Any:
    try:
        return codec.decode(text, keep_unknown=True)
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    except (ValueError, ArithmeticError, KeyError) as error:
        raise ValueError(f"is not valid JSON: {error}") from None
