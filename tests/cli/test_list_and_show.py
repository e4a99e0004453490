import json
import shlex

import pytest

from tests.cli.conftest import HOSTILE


def names(objects):
    return [each["name"] for each in objects]


def test_an_empty_database_gives_an_empty_array_and_no_table(cli):
    assert cli.json("list") == []
    assert cli.error(0, "list") == "No schedules.\n"


def test_a_row_has_the_state_the_trigger_and_the_reason_for_a_pause(cli, billing):
    billing.add("poll", task="feeds.poll", every="5m", queue="feeds")
    billing.pause("poll", "deploy")
    head, row = cli("list").stdout.splitlines()
    assert head.split() == ["NAME", "STATE", "NEXT", "LAST", "WHEN", "TASK", "QUEUE", "NOTE"]
    assert " ".join(row.split()) == "poll paused - - Every 5 minutes feeds.poll feeds deploy"


def test_json_has_plain_values(cli, billing):
    info = billing.add("poll", task="feeds.poll", every="5m", args=[1], kwargs={"é": None})
    [found] = cli.json("list")
    assert found["next_run_at"] == info.next_run_at.isoformat()
    assert (found["app"], found["args"], found["kwargs"]) == ("billing", [1], {"é": None})


def test_it_covers_every_app_unless_one_is_named_before_or_after_the_command(cli, billing, shop):
    billing.add("b", task="t")
    shop.add("a", task="t")
    assert [(s["app"], s["name"]) for s in cli.json("list")] == [("shop", "a"), ("billing", "b")]
    assert cli("list").stdout.startswith("APP ")
    assert names(cli.json("--app", "shop", "list")) == ["a"]
    assert names(cli.json("list", "--app", "shop")) == ["a"]
    assert "did you mean 'shop'" in cli.error(0, "list", "--app", "shpo")


@pytest.mark.parametrize(
    "option",
    ["--group=g", "--queue=q", "--state=paused", "--task=mail.send", "--search=WANT"],
)
def test_filters(cli, billing, option):
    billing.add("wanted", task="mail.send", group="g", queue="q", paused=True)
    billing.add("other", task="t")
    assert names(cli.json("list", option)) == ["wanted"]


def test_a_table_says_when_it_stops_short_and_json_does_not_stop(cli, billing):
    billing.add_many({f"s{n:04}": {"task": "t"} for n in range(2001)})
    result = cli("list")
    assert len(result.stdout.splitlines()) == 101
    assert result.stderr == "Showing 100 of 2,001. For more, add --after s0099 or --all.\n"
    assert len(cli("list", "--all").stdout.splitlines()) == 2002
    assert len(cli.json("list")) == 2001
    assert cli("list", "--limit", 2001).stderr == ""


def test_following_the_pages_gives_each_schedule_once(cli, billing, shop):
    billing.add_many({name: {"task": "t"} for name in ("a", "b c", "d", "e")})
    shop.add_many({name: {"task": "t"} for name in ("b c", "e", "f")})
    seen, more = [], []
    while more is not None:
        result = cli("list", "--json", "--limit", 2, *more)
        seen += json.loads(result.stdout)
        more = shlex.split(result.stderr.partition("add ")[2])[:2] or None
    assert seen == cli.json("list")
    assert len(seen) == 7


def test_a_prefix_selects_other_collections(cli, billing):
    billing.add("plain", task="t")
    cli("--prefix", "x_", "add", "apart", "--app", "billing", "--task", "t")
    assert names(cli.json("--prefix", "x_", "list")) == ["apart"]


def test_show_gives_state_and_definition(cli, billing):
    billing.add("digest", task="t", cron="0 9 * * MON", timezone="Asia/Tokyo", kwargs={"a": 1})
    text = cli("show", "digest").stdout
    assert "09:00:00 JST" in text
    assert '  kwargs    {"a": 1}' in text
    assert cli.json("show", "digest")["definition"]["cron"] == "0 9 * * MON"


def test_a_name_finds_its_app_or_says_which_there_are(cli, billing, shop):
    billing.add_many({"both": {"task": "t"}, "own": {"task": "t"}})
    shop.add("both", task="t")
    assert cli.json("show", "own")["app"] == "billing"
    assert "--app: billing, shop" in cli.error(2, "show", "both")
    assert cli.json("show", "both", "--app", "shop")["app"] == "shop"
    assert "no app has a schedule 'nope'" in cli.error(3, "show", "nope")
    assert "app 'shop' has no schedule 'own'" in cli.error(3, "show", "own", "--app", "shop")


def test_a_damaged_document_is_listed_shown_and_removed(cli, billing, database):
    billing.add("broken", task="t", every=60)
    database.celery_beat_schedules.update_one({}, {"$set": {"rules": "{"}})
    assert cli("list").stdout.splitlines()[1].split()[:2] == ["broken", "error"]
    assert "\nError " in cli("show", "broken").stdout
    assert "cannot be used" in cli.error(4, "run", "broken")
    cli("remove", "broken")
    assert billing.count() == 0


@pytest.mark.parametrize(
    "command", ["list", "show", "next", "pause", "resume", "run", "reset", "remove"]
)
def test_users_text_cannot_forge_a_line_or_drive_the_terminal(cli, billing, command):
    texts = {"description": "x\n\x1b[2Jforged", "group": HOSTILE, "args": ["\x1b[2J"]}
    billing.add(HOSTILE, task=HOSTILE, triggers={HOSTILE: {"every": 60}}, **texts)
    billing.pause(HOSTILE, HOSTILE)
    output = cli(command, *([] if command == "list" else [HOSTILE])).output
    assert "名前" in output
    assert output.replace("\n", "").isprintable()
    assert "\nforged" not in output


def test_json_keeps_a_hostile_name_exactly(cli, billing):
    billing.add(HOSTILE, task="t")
    assert names(cli.json("list")) == [HOSTILE]
    assert cli("list", "--json").stdout.isascii()
