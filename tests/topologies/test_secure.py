"""TLS, and users with only the privileges that docs/deployment.md lists."""

import re
from pathlib import Path

import pytest

from celery_mongo_beat import Schedules, StoreError
from devtools.secure import SecureMongod
from devtools.servers import DATABASE
from tests.topologies.metronome import Metronome
from tests.topologies.tour import TASKS, look_around, take_tour

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

PAGE = Path(__file__).parents[2] / "docs" / "deployment.md"
ROLES = ("beat", "worker", "client", "reader")


def documented_privileges(role):
    table = PAGE.read_text().partition(f"| collection | {' | '.join(ROLES)} |")[2].split("\n\n")[0]
    rows = [line.strip("|").split("|") for line in table.splitlines()[2:]]
    return [
        {"resource": {"db": DATABASE, "collection": row[0].strip(" `")}, "actions": actions}
        for row in rows
        if (actions := re.findall(r"\w+", row[1 + ROLES.index(role)]))
    ]


@pytest.fixture
def server():
    with SecureMongod() as server:
        yield server


def user(server, role):
    return server.create_user(role, privileges=documented_privileges(role))


def test_each_role_does_its_work_with_the_documented_privileges(server, project):
    urls = {role: user(server, role) for role in ROLES}
    declared = {"declared": {"task": "count", "schedule": 3600}}
    p = project(TASKS, mongo_beat_url=None, beat_schedule=declared)
    p.beat(env={"MONGO_BEAT_URL": urls["beat"]})
    p.worker(env={"MONGO_BEAT_URL": urls["worker"]})
    p.app.conf.mongo_beat_url = urls["client"]

    take_tour(p)
    (p.folder / "days.yaml").write_text("calendars: {weekend: {weekdays: sat-sun}}")
    moved = {"moved": declared["declared"] | {"renamed_from": "declared"}}
    p.rewrite(TASKS, beat_schedule=moved, mongo_beat_files=["days.yaml"])
    p.nodes[0].restart()
    p.app.conf.mongo_beat_url = urls["client"]
    metronome = Metronome(p)

    metronome.assert_each_slot_ran_once()
    assert metronome.schedules.get("moved").source == "beat_schedule"
    assert list(metronome.schedules.calendars()) == ["weekend"]
    look_around(urls["reader"])
    for command in ("list", "history", "export", "health"):
        result = p.celery("mongo-beat", command, env={"MONGO_BEAT_URL": urls["reader"]})
        assert result.returncode == 0, result.stdout + result.stderr
    assert "not authorized" not in server.logs()


def test_a_reader_cannot_write_and_is_told_so_without_its_password(server):
    url = user(server, "reader")

    with pytest.raises(StoreError, match="not authorized") as caught:
        Schedules.connect(url, "proj").add("tick", task="tick", every=1)

    assert re.search(r"reader:(\w+)@", url)[1] not in str(caught.value)


def test_tls_can_be_set_in_the_client_options_and_checks_the_certificate(server):
    url = user(server, "client").partition("?")[0]
    options = {"tls": True, "authSource": "admin"}
    trusting = options | {"tlsCAFile": str(server.ca_file)}

    assert Schedules.connect(url, "proj", client_options=trusting).add("a", task="t").name == "a"
    with pytest.raises(StoreError, match="certificate verify failed"):
        Schedules.connect(url, "proj", client_options=options, retry_attempts=1).count()
