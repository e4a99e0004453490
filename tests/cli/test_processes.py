"""Both entry points as real processes: terminals, pipes, imports and failing servers."""

import json
import os
import pty
import re
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from celery_mongo_beat.cli.main import NAMES
from devtools.ports import HOST, reserved_port
from devtools.process import Process
from devtools.waiting import wait_for

SCRIPT = str(Path(sysconfig.get_path("scripts")) / "celery-mongo-beat")
PASSWORD = "s3cr3t-word"
TASKS = """
@app.task(name="charge", queue="payments")
def charge(customer):
    note("charged", customer=customer)
"""


def run(*args, **env):
    return subprocess.run(
        args, env=os.environ | env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def on_terminal(*args, typed=""):
    """The exit code, and all that a terminal of 60 columns was sent."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(args, env=os.environ | {"COLUMNS": "60"}, **streams) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        output = b""
        with suppress(OSError):  # Linux's way to say that the other end has closed
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return process.returncode, output.decode()


def modules_loaded_by(code, before="pass"):
    script = f"import sys; {before}; old = set(sys.modules); {code}; print(*set(sys.modules) - old)"
    done = run(sys.executable, "-c", script)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


@pytest.fixture
def dead_url():
    with reserved_port() as port:
        yield f"mongodb://user:{PASSWORD}@{HOST}:{port}/db?serverSelectionTimeoutMS=50"


def test_the_plugin_loads_nothing_that_celery_has_not():
    loaded = modules_loaded_by(
        "import celery_mongo_beat.cli.plugin", before="import celery.app.utils, celery.bin.worker"
    )
    assert loaded == {"celery_mongo_beat", "celery_mongo_beat.cli", "celery_mongo_beat.cli.plugin"}


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [
        (["--version"], {"pymongo", "celery", "yaml"}),
        (["next", "5m"], {"pymongo", "celery.app", "celery_mongo_beat.sync"}),
        (["list", "--help"], {"starlette", "redis", "celery_mongo_beat.sync.files"}),
    ],
)
def test_a_command_loads_only_what_it_needs(args, unwanted):
    code = f"from celery_mongo_beat.cli.main import commands as c; c({args}, standalone_mode=False)"
    assert modules_loaded_by(code) & unwanted == set()


@pytest.mark.parametrize("name", NAMES)
def test_each_command_has_help_and_a_place_in_the_manual(offline, name):
    assert f"\n  {name} " in offline("--help").stdout
    assert offline(name, "-h").stdout.startswith("Usage: ")
    assert f"`{name}" in (Path(__file__).parents[2] / "docs" / "commands.md").read_text()


def test_celery_uses_the_apps_settings_and_code(project, cli, billing):
    billing.add("foreign", task="t")
    proj = project(TASKS, timezone="Asia/Tokyo")
    done = proj.celery("mongo-beat", "add", "s", "--task", "charge", "--every", "1h", "--json")
    added = json.loads(done.stdout)
    assert (added["app"], added["queue"], added["timezone"]) == ("proj", "payments", "Asia/Tokyo")
    # Celery would offer these to click as the values of --url and --state.
    env = {"CELERY_MONGO_BEAT_URL": "nonsense", "CELERY_MONGO_BEAT_LIST_STATE": "error"}
    listed = json.loads(proj.celery("mongo-beat", "list", "--json", env=env).stdout)
    assert [each["name"] for each in listed] == ["s"]
    assert proj.celery("mongo-beat", "show", "foreign").returncode == 3
    refused = proj.celery("mongo-beat", "--app", "billing", "list")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert (
        "did you mean 'charge'" in proj.celery("mongo-beat", "update", "s", "--task=charg").stderr
    )


def test_a_run_asked_for_by_hand_is_sent_executed_and_shown(project, cli):
    proj = project(TASKS)
    proj.celery("mongo-beat", "add", "s", "--task", "charge", "--kwargs", '{"customer": 1}')
    proj.beat()
    proj.worker("--queues=payments")
    task_id = cli("run", "s", "--kwargs", '{"customer": 2}').stdout.strip()
    [charged] = proj.wait_for_notes("charged")
    assert (charged["id"], charged["customer"]) == (task_id, 2)
    wait_for(lambda: cli.json("history", "--state", "succeeded"), 30, "the run's end")
    assert re.search(f"succeeded .* {task_id}  manual$", cli("history", "s").stdout)
    assert proj.celery("mongo-beat", "health").stdout.startswith("proj: ok, 1 live beat")


def test_celery_reads_djangos_namespace(project, mongo_url, billing):
    billing.add("s", task="t")
    settings = {"CELERY_MONGO_BEAT_URL": mongo_url, "CELERY_MONGO_BEAT_APP": "billing"}
    proj = project(f"app = Celery('site'); app.config_from_object({settings}, namespace='CELERY')")
    assert json.loads(proj.celery("mongo-beat", "show", "s", "--json").stdout)["app"] == "billing"


def test_celery_validates_the_apps_files_against_its_tasks_without_a_url(project):
    proj = project(mongo_beat_url=None, mongo_beat_files=["s.yaml"], imports=["tasks"])
    (proj.folder / "tasks.py").write_text(f"from proj import app\n{TASKS}")
    (proj.folder / "s.yaml").write_text("schedules:\n  s: {task: charge, args: [1]}\n")
    assert proj.celery("mongo-beat", "validate").stdout == "Valid: 1 schedule.\n"
    (proj.folder / "s.yaml").write_text("schedules:\n  s: {task: charge, args: [1, 2]}\n")
    assert proj.celery("mongo-beat", "validate").returncode == 2


def test_celery_without_an_app_works_like_the_script(mongo_url, billing):
    billing.add("s", task="t")
    args = ("--url", mongo_url, "list", "--json")
    through_celery = run(sys.executable, "-m", "celery", "mongo-beat", *args).stdout
    assert json.loads(through_celery) == json.loads(run(SCRIPT, *args).stdout) != []


def test_a_closed_pipe_is_no_error_message(mongo_url, billing):
    billing.add_many({f"s{n}": {"task": "t"} for n in range(2000)})
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([SCRIPT, "--url", mongo_url, "list", "--json"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([SCRIPT, "schema"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (6, "Error: [Errno 28] No space left on device\n")


def test_a_name_outside_the_locale_is_escaped(mongo_url, billing):
    billing.add("名", task="t")
    assert "\\u540d" in run(SCRIPT, "list", "--url", mongo_url, PYTHONIOENCODING="latin-1").stdout


def test_a_table_fits_the_terminal(mongo_url, billing):
    billing.add("nightly-report", task="reports.build", cron="30 2 * * MON-FRI")
    _, output = on_terminal(SCRIPT, "--url", mongo_url, "list")
    _, row = output.rpartition("\x1b[K")[2].splitlines()
    assert row.startswith("nightly-report  active")
    assert row.endswith("…")
    assert len(row) == 60


@pytest.mark.parametrize(
    ("answer", "code", "left"), [("y\n", 0, 0), ("\n", 1, 2), ("\x04", 130, 2)]
)
def test_a_terminal_is_asked_before_bulk_removal(mongo_url, billing, answer, code, left):
    billing.add_many({name: {"task": "t", "group": "g"} for name in "ab"})
    exited, output = on_terminal(SCRIPT, "--url", mongo_url, "remove", "--group", "g", typed=answer)
    assert "Remove 2 schedules of group 'g' in app 'billing'? [y/N]" in output
    assert (exited, billing.count()) == (code, left)


def test_slow_work_shows_progress_only_on_a_terminal(own_mongod):
    args = (SCRIPT, "--url", own_mongod.url, "--app", "a", "calendar", "set", "c", "--weekdays=sun")
    slow = {"failCommands": ["findAndModify"], "blockConnection": True, "blockTimeMS": 1500}
    with own_mongod.fail_point("failCommand", {"times": 1}, **slow):
        assert re.search(r"Recomputing schedules \(\d+s\)", on_terminal(*args)[1])
    with own_mongod.fail_point("failCommand", {"times": 1}, **slow):
        assert run(*args).stderr == ""


def test_health_gives_up_on_a_frozen_server(own_mongod):
    own_mongod.freeze()
    # With these, nothing but the probe's own timeout can end the wait.
    url = f"{own_mongod.url}?serverSelectionTimeoutMS=9000000&connectTimeoutMS=9000000"
    done = run(SCRIPT, "--url", url, "health", "--timeout", "200ms", "--json")
    own_mongod.thaw()
    assert done.returncode == 1
    assert "MongoDB at " in json.loads(done.stdout)["failures"][0]


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ("--url URL list", 5),
        ("--url URL health --timeout 50ms", 1),
        ("URL list", 2),
        ("list URL", 2),
        ("list --limit URL", 2),
        ("--ulr=URL list", 2),
        ("next URL", 2),
        (f"next URL&appName={'x' * 99}", 2),
        (f"list URL&tlsCertificateKeyFilePassword={PASSWORD}", 2),
        ("validate URL", 2),
        ("--url xURL list", 2),
    ],
)
def test_no_password_is_printed(offline, dead_url, args, code):
    output = offline(*args.replace("URL", dead_url).split(), code=code).output
    assert output
    assert PASSWORD[:4] not in output


def test_without_a_url_it_says_how_to_give_one(offline):
    assert "give --url" in offline.error(2, "list")
    assert "celery -A proj mongo-beat" in offline.error(2, "-A", "proj", "list")
    assert "did you mean 'list'" in offline.error(2, "lst")


def test_the_dashboard_takes_its_token_from_the_environment(mongo_url, billing, tmp_path):
    billing.add("s", task="t")
    token = "a-token-that-is-long-enough"
    command = [SCRIPT, "--url", mongo_url, "dashboard", "--port", "0", "--read-only"]
    with Process(command, tmp_path / "log", env={"MONGO_BEAT_TOKEN": token}) as process:
        process.wait_until(lambda: "/\n" in process.logs(), 60, "the address")
        [address] = re.findall(r"http://127\.0\.0\.1:\d+/", process.logs())
        request = Request(address, headers={"Authorization": f"Bearer {token}"})
        with build_opener(ProxyHandler({})).open(request) as page:
            assert b"billing" in page.read()
        assert token not in process.logs()


def test_the_dashboard_names_its_missing_extra(mongo_url):
    code = "import sys, celery_mongo_beat.cli.main as m; sys.modules['starlette'] = None; m.main()"
    done = run(sys.executable, "-c", code, "--url", mongo_url, "dashboard")
    assert done.returncode == 2
    assert "celery-mongo-beat[dashboard]" in done.stderr
