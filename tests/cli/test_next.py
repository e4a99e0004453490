import pytest


@pytest.mark.parametrize(
    ("expression", "times"),
    [
        ("0 9 * * MON", ["2030-01-07T09:00", "2030-01-14T09:00"]),
        ("0 0 12 L * ?", ["2030-01-31T12:00", "2030-02-28T12:00"]),
        ("@daily", ["2030-01-02T00:00", "2030-01-03T00:00"]),
        ("1h30m", ["2030-01-01T01:30", "2030-01-01T03:00"]),
        ("every 2 days", ["2030-01-03T00:00", "2030-01-05T00:00"]),
        ("120", ["2030-01-01T00:02", "2030-01-01T00:04"]),
        ("FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9", ["2030-01-25T09:00", "2030-02-22T09:00"]),
    ],
)
def test_an_expression_needs_no_database(offline, expression, times):
    found = offline.json("next", expression, "--from", "2030-01-01", "-n", 2)
    assert [each[:16] for each in found["times"]] == times


def test_it_explains_and_shows_times_in_the_zone(offline):
    args = ["30 2 * * *", "--timezone", "europe/berlin", "--from", "2030-03-30", "-n", 2]
    words, before, in_the_gap = offline("next", *args).stdout.splitlines()
    assert words == "At 02:30 (Europe/Berlin)"
    assert before.startswith("  Sat 2030-03-30 02:30:00 CET (")
    assert in_the_gap.startswith("  Sun 2030-03-31 03:30:00 CEST (")


def test_it_says_when_the_times_run_out(offline):
    assert offline("next", "0 0 0 1 1 ? 2001").stdout.endswith("No time is left.\n")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["61 * * * *"], "61"),
        (["0 9 *"], "cron"),
        (["FREQ=OFTEN"], "rrule"),
        (["5 fortnights"], "every"),
        (["5m", "--dialect", "unix"], "goes only with cron"),
        (["5m", "--timezone", "Berlin"], "did you mean 'Europe/Berlin'"),
        (["5m", "--from", "soon"], "from: cannot read 'soon'"),
        (["0", "9", "README.md"], "in quotes"),
        (["nightly"], "give --url or -A"),
        ([""], "no cron expression"),
    ],
)
def test_bad_input(offline, args, message):
    assert message in offline.error(2, "next", *args)


@pytest.mark.parametrize(
    "args", [["2fa-cleanup"], ["send the big weekly report"], ["5m", "--name"]]
)
def test_a_stored_schedule(cli, billing, args):
    billing.add(args[0], task="t", cron="0 9 * * *", paused=True)
    expected = [each.isoformat() for each in billing.upcoming(args[0], 5)]
    assert cli.json("next", *args)["times"] == expected
    assert "It is paused" in cli("next", *args).stdout
    assert "only with an expression" in cli.error(2, "next", *args, "--timezone", "UTC")
