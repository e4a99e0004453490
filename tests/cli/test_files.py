import json
from pathlib import Path

import jsonschema
import pytest
import yaml

DJANGO_DUMP = Path(__file__).parents[1] / "data" / "migration" / "django-celery-beat.json"
FIRST = """\
schedules:
  report: {task: reports.build, cron: "0 9 * * *", kwargs: {pages: 1, same: true}}
  old-name: {task: t, every: 1h}
  dropped: {task: t}
"""
SECOND = """\
calendars:
  weekend: {weekdays: sat-sun}
schedules:
  report: {task: reports.build, cron: "0 8 * * *", kwargs: {pages: "1", same: true}}
  new-name: {task: t, every: 1h, renamed_from: old-name}
  added: {task: t, args: ["\\e[2J"]}
"""
QUARTZ = """\
<job-scheduling-data xmlns="http://www.quartz-scheduler.org/xml/JobSchedulingData" version="2.0">
  <schedule>
    <job><name>report</name><job-class>com.acme.ReportJob</job-class></job>
    <trigger><cron>
      <name>nightly</name><job-name>report</job-name>
      <cron-expression>0 30 2 ? * MON-FRI</cron-expression>
    </cron></trigger>
  </schedule>
</job-scheduling-data>
"""


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "schedules.yaml"
    path.write_text(FIRST)
    return path


def test_validate_needs_no_database(offline, file):
    file.write_text(SECOND)
    assert offline("validate", file).stdout == "Valid: 3 schedules and 1 calendar.\n"
    assert offline.json("validate", file, "--app", "billing")["valid"]


def test_validate_gives_every_fault_with_its_line(offline, file):
    file.write_text("schedules:\n  a: {task: t, evry: 5m}\n  b: {task: t, cron: nope}\n")
    _, first, second = offline.error(2, "validate", file).splitlines()
    assert "schedules.yaml:2: " in first
    assert "did you mean 'every'" in first
    assert "schedules.yaml:3: " in second
    assert len(offline.json("validate", file, code=2)["problems"]) == 2


@pytest.mark.parametrize("command", ["validate", "sync", "convert"])
@pytest.mark.parametrize("content", [None, b"", b"\xff\x00\x81", b"[1"])
def test_a_missing_empty_or_unreadable_file(cli, billing, tmp_path, command, content):
    billing.add("kept", task="t")
    path = tmp_path / "odd.yaml"
    if content is not None:
        path.write_bytes(content)
    assert "odd.yaml" in cli.error(2, command, path)
    assert billing.count() == 1


def test_a_built_in_task_must_be_allowed(cli, file):
    file.write_text("schedules:\n  tidy: {task: celery.backend_cleanup, every: 1d}\n")
    for command in (["validate", file], ["sync", file, "--app", "billing"]):
        cli.error(2, *command)
        cli(*command, "--allow-task", "celery.backend_cleanup")


def test_a_dry_run_prints_the_plan_field_by_field(cli, billing, file):
    cli("sync", file, "--app", "billing")
    file.write_text(SECOND)
    lines = cli("sync", file, "--dry-run").stdout.splitlines()
    for expected in [
        "+ calendar weekend",
        "~ report",
        "    cron: 0 9 * * * -> 0 8 * * *",
        '    kwargs.pages: 1 -> "1"',
        "> old-name -> new-name",
        "+ added",
        '    args: ["\\u001b[2J"]',
        "- dropped",
    ]:
        assert expected in lines
    assert not any("same" in line for line in lines)
    assert [each.name for each in billing.list()] == ["dropped", "old-name", "report"]


def test_check_fails_on_drift_until_a_sync(cli, billing, file):
    plan = cli.json("sync", file, "--check", "--app", "billing", code=1)
    assert [each["action"] for each in plan["changes"]] == ["add"] * 3
    assert billing.count() == 0
    assert "Done: 3 added" in cli("sync", file, "--app", "billing").stdout
    assert cli("sync", file, "--check").stdout == "Nothing to change: 3 unchanged.\n"


def test_a_conflict_fails_until_it_is_adopted(cli, billing, file):
    billing.add("report", task="mine")
    for options in (["--dry-run"], ["--check"], []):
        assert "Conflict: 'report'" in cli("sync", file, *options, code=4).stderr
    assert billing.get("report").task == "mine"
    cli("sync", file, "--adopt")
    assert billing.get("report").task == "reports.build"


def test_a_files_schedule_is_edited_in_the_file(cli, file):
    cli("sync", file, "--app", "billing")
    assert "change it there" in cli.error(4, "update", "report", "--every", "5m")
    assert "the next sync brings 'report' back" in cli("remove", "report").stderr


def test_an_export_fits_the_schema_and_syncs_back(cli, billing, file):
    billing.add("名前", task="t", cron="0 9 * * MON", group="g")
    billing.add("other", task="t")
    file.write_bytes(cli("export").stdout_bytes)
    jsonschema.validate(yaml.safe_load(file.read_bytes()), json.loads(cli("schema").stdout))
    changes = cli.json("sync", file, "--adopt")["changes"]
    assert {each["key"] for change in changes for each in change["differences"]} == {"source"}
    assert list(yaml.safe_load(cli("export", "--group", "g").stdout)["schedules"]) == ["名前"]
    cli.error(3, "export", "--app", "typo")


def test_convert_prints_yaml_that_validates_and_keeps_notes_apart(offline, tmp_path, file):
    jobs = tmp_path / "jobs.xml"
    jobs.write_text(QUARTZ)
    result = offline("convert", jobs, "--task", "com.acme.ReportJob=reports.build")
    assert yaml.safe_load(result.stdout)["schedules"]["report"]["task"] == "reports.build"
    assert "--timezone" in result.stderr
    file.write_text(offline("convert", jobs, "--timezone", "Asia/Tokyo").stdout)
    assert "Asia/Tokyo" in file.read_text()
    offline("validate", file)
    assert "expected CLASS=TASK" in offline.error(2, "convert", jobs, "--task", "ReportJob")


def test_import_has_a_dry_run_and_can_be_repeated(cli, billing):
    args = ("import", "django-celery-beat", DJANGO_DUMP, "--app", "billing", "--timezone", "UTC")
    planned = cli.json(*args, "--dry-run")["changes"]
    assert billing.count() == 0
    assert f"Done: {len(planned)} added" in cli(*args).stdout
    assert billing.count(source="import") == len(planned)
    assert cli.json(*args)["in_sync"]
    assert "goes only with redbeat" in cli.error(2, *args, "--key-prefix", "x")
    assert "'redbeat'" in cli.error(2, "import", "cron", "x")


def test_import_reads_the_named_collection(cli, billing, database, mongo_url):
    interval = {"every": 5, "period": "minutes"}
    database.old.insert_one({"name": "poll", "task": "t", "enabled": True, "interval": interval})
    where = ("--database", database.name, "--collection", "old")
    cli("import", "celerybeat-mongo", mongo_url, *where, "--app", "billing")
    assert billing.get("poll").definition["every"] == "5m"
