"""What a sync or an import changed, or would change."""

from collections.abc import Iterator
from typing import Any

from celery_mongo_beat.cli.output import note, print_json, say, value_text
from celery_mongo_beat.sync.plan import CalendarChange, Change, Difference, SyncPlan

_SIGNS = {"add": "+", "update": "~", "rename": ">", "remove": "-"}
_CHANGES_NAMED = 50


def print_plan(plan: SyncPlan, *, applied: bool, as_json: bool, **more: object) -> None:
    """`more` joins the JSON."""
    if as_json:
        print_json(_as_object(plan) | {"applied": applied} | more)
        return
    changes: list[Change | CalendarChange] = [*plan.calendar_changes, *plan.changes]
    if applied:
        say(*map(_heading, changes[:_CHANGES_NAMED]))
        if len(changes) > _CHANGES_NAMED:
            say(f"  and {len(changes) - _CHANGES_NAMED:,} more")
    else:
        say(*(line for change in changes for line in _in_detail(change)))
    note(*(f"Conflict: {conflict}" for conflict in plan.conflicts))
    if plan.in_sync:
        say(f"Nothing to change: {plan.summary()}.")
    else:
        say(f"{'Done' if applied else 'Not applied. The plan'}: {plan.summary()}.")


def _heading(change: Change | CalendarChange) -> str:
    kind = "calendar " if isinstance(change, CalendarChange) else ""
    old_name = _old_name(change)
    return f"{_SIGNS[change.action]} {kind}{f'{old_name} -> ' if old_name else ''}{change.name}"


def _old_name(change: Change | CalendarChange) -> str | None:
    renamed = isinstance(change, Change) and change.action == "rename"
    return getattr(change.old, "name", None) if renamed else None


def _in_detail(change: Change | CalendarChange) -> Iterator[str]:
    yield _heading(change)
    if change.action == "add":
        yield from (f"    {key}: {value_text(new)}" for key, _, new in change.differences)
    elif change.action != "remove":
        for key, old, new in (leaf for each in change.differences for leaf in _leaves(each)):
            if key != "name":
                yield f"    {key}: {_side(old, new)} -> {_side(new, old)}"


def _leaves(difference: Difference) -> Iterator[Difference]:
    """The parts that differ, so that one changed argument is not lost among the rest."""
    key, old, new = difference
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**new, **old}:
            yield from _leaves(Difference(f"{key}.{name}", old.get(name), new.get(name)))
    elif repr(old) != repr(new):
        yield difference


def _side(value: object, other: object) -> str:
    if value is None:
        return "(none)"
    # "1" and 1 must not look alike.
    quoted = isinstance(value, str) and not isinstance(other, str | None)
    return f'"{value}"' if quoted else value_text(value)


def _as_object(plan: SyncPlan) -> dict[str, Any]:
    return {
        "in_sync": plan.in_sync,
        "changes": [_change_object(each) for each in plan.changes],
        "calendar_changes": [_change_object(each) for each in plan.calendar_changes],
        "conflicts": [each._asdict() for each in plan.conflicts],
        "unchanged": plan.unchanged,
    }


def _change_object(change: Change | CalendarChange) -> dict[str, Any]:
    differences = [each._asdict() for each in change.differences]
    return {"name": change.name, "action": change.action, "differences": differences}
