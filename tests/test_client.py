import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from celery_mongo_beat import (
    ConflictError,
    MongoBeatError,
    NotFoundError,
    Schedules,
    StoreError,
    ValidationError,
)


@pytest.fixture
def schedules(make_app):
    return Schedules(make_app())


def test_add_refuses_an_existing_name_unless_told_to_replace(schedules):
    first = schedules.add("a", task="t", every="1h", args=[1])

    with pytest.raises(ConflictError, match="replace=True"):
        schedules.add("a", task="t", every="1h")
    second = schedules.add("a", task="t", every="1h", args=[2], replace=True)

    assert (second.args, second.next_run_at) == ([2], first.next_run_at)


@pytest.mark.parametrize(
    "bad",
    [
        {"name": "b", "task": "t", "every": "soon"},
        {"name": "taken", "task": "t"},
        {"name": "a", "task": "t"},
        {"task": "t"},
        5,
    ],
)
def test_add_many_stores_nothing_if_one_is_bad(schedules, bad):
    schedules.add("taken", task="t")

    with pytest.raises(MongoBeatError):
        schedules.add_many([{"name": "a", "task": "t"}, bad])
    assert schedules.count() == 1


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def repeating(depth):
    value = ["x"]
    for _ in range(depth):
        value = [value] * 10
    return value


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"crn": "* * * * *"}, "a.crn: unknown key; did you mean 'cron'"),
        ({"every": 5, "cron": "* * * * *"}, "give one of every and cron"),
        ({"args": "abc"}, "a.args: expected a list"),
        ({"args": [object()]}, "a.args: cannot be stored"),
        ({"args": nested(5000)}, "a.args: is nested too deeply"),
        ({"args": repeating(20)}, "a.args: is too large"),
        ({"kwargs": {1: 2}}, "a.kwargs: expected names with values"),
        ({"options": {"expires": "whenever"}}, "a.options.expires"),
        ({"overlap": "never"}, "a.overlap: expected one of allow, skip, wait"),
        ({"task": None}, "a.task: is required"),
    ],
)
def test_a_bad_value_is_refused_with_its_key_and_the_reason(schedules, keys, message):
    with pytest.raises(ValidationError, match=message):
        schedules.add("a", **{"task": "t", **keys})


def test_update_changes_only_what_it_is_given(schedules):
    schedules.add("a", task="t", every="1h", between="09:00-17:00", kwargs={"k": 1}, group="g")

    info = schedules.update("a", cron="0 9 * * *", group=None)

    assert info.definition == {
        "task": "t",
        "cron": "0 9 * * *",
        "timezone": "UTC",
        "kwargs": {"k": 1},
    }


def test_list_filters_and_pages_and_takes_a_search_as_text(schedules):
    names = ["a.c", "abc", "A/b$", "x(", "ü"]
    schedules.add_many({n: {"task": "t", "queue": n, "group": n[0]} for n in names})
    schedules.pause("abc")

    def listed(**filters):
        return [each.name for each in schedules.list(**filters)]

    assert listed() == sorted(names)
    assert listed(after="a.c", limit=2) == ["abc", "x("]
    assert (listed(search="A.C"), listed(search="("), listed(search="Ü")) == (
        ["a.c"],
        ["x("],
        ["ü"],
    )
    assert (listed(group="a", state="active"), listed(queue="A/b$")) == (["a.c"], ["A/b$"])
    assert schedules.count(group="a") == 2
    with pytest.raises(ValidationError, match="group: expected text"):
        listed(group={"$ne": None})


@pytest.mark.parametrize(
    "call", ["get", "remove", "pause", "resume", "run_now", "upcoming", "update", "reset"]
)
def test_a_missing_name_is_an_error(schedules, call):
    with pytest.raises(NotFoundError, match="app 'proj' has no schedule 'nope'"):
        getattr(schedules, call)("nope")


def test_updates_from_many_threads_all_last(schedules):
    schedules.add("a", task="t")
    changes = {"group": "g", "description": "d", "priority": 9, "overlap": "skip", "args": [1]}

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda key: schedules.update("a", **{key: changes[key]}), changes))

    assert schedules.get("a").definition.items() >= changes.items()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_client_works_on_both_sides_of_a_fork(schedules):
    schedules.add("before", task="t")
    child = multiprocessing.get_context("fork").Process(
        target=schedules.add, args=["child"], kwargs={"task": "t"}
    )

    child.start()
    child.join()

    assert [each.name for each in schedules.list()] == ["before", "child"]


def test_a_transient_error_is_retried(own_mongod):
    schedules = Schedules.connect(own_mongod.url, "a", client_options={"retryReads": False})
    schedules.add("a", task="t")

    with own_mongod.fail_point("failCommand", {"times": 2}, failCommands=["find"], errorCode=189):
        assert schedules.get("a").task == "t"


@pytest.mark.parametrize("password", ["s3cret", "s3c/ret", "s3c@ret", "s3c%ZZret", "s3c?ret"])
def test_no_error_holds_the_password(password):
    url = f"mongodb://me:{password}@127.0.0.1:1/db?serverSelectionTimeoutMS=10"

    with pytest.raises(MongoBeatError) as caught:
        Schedules.connect(url, "a", retry_attempts=1).count()

    assert "s3c" not in str(caught.value)
    assert isinstance(caught.value, StoreError) == (password == "s3cret")
