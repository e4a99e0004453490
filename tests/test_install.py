"""Each form of the package, installed into a clean environment outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from uv import find_uv_bin

from devtools.process import Process

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

ROOT = Path(__file__).parents[1]
PACKAGE = "celery_mongo_beat"
ISOLATED = {"PYTHONPATH": None, "PYTHONUNBUFFERED": "1"}

TASKS = """
    from celery_mongo_beat import current_run

    @app.task(name="tick")
    def tick():
        import celery_mongo_beat
        note(current_run().name, package=celery_mongo_beat.__file__)
"""
OFTEN = {"declared": {"task": "tick", "schedule": 0.5}}


def run(*argv, cwd):
    result = subprocess.run(list(map(str, argv)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree, so that an uncommitted change is tested too."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / PACKAGE, folder / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, ROOT.iterdir()):
        if file.name != ".git":  # a file in a linked worktree
            shutil.copy(file, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def urls(source, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    run(find_uv_bin(), "build", f"--python={sys.executable}", f"--out-dir={dist}", cwd=source)
    [wheel], [sdist] = dist.glob("*.whl"), dist.glob("*.tar.gz")
    return {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git": f"git+{source.as_uri()}"}


class Installed:
    def __init__(self, folder, requirement):
        self.venv = folder / "venv"
        run(find_uv_bin(), "venv", f"--python={sys.executable}", self.venv, cwd=folder)
        run(find_uv_bin(), "pip", "install", f"--python={self.venv}", requirement, cwd=folder)
        [self.site] = self.venv.glob("lib/*/site-packages")

    def process(self, project, program, *args):
        log = project.folder / f"{program}-{args[-1].lstrip('-')}.log"
        return Process([self.venv / "bin" / program, *args], log, cwd=project.folder, env=ISOLATED)

    def assert_runs(self, project, *names):
        celery = (project, "celery", "-A", project.module)
        with (
            self.process(*celery, "beat") as beat,
            self.process(*celery, "worker", "--without-mingle", "--pool=solo"),
        ):
            beat.wait_until(lambda: all(map(project.notes, names)), 90, f"runs of {names}")
        assert Path(project.notes()[0]["package"]).is_relative_to(self.site)


def files_in(folder):
    files = (each.relative_to(folder) for each in folder.rglob("*") if each.is_file())
    return {file for file in files if "__pycache__" not in file.parts}


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_it_installs_whole_and_runs_schedules(form, urls, source, tmp_path, project, mongo_url):
    installed = Installed(tmp_path, f"celery-mongo-beat[all] @ {urls[form]}")
    p = project(TASKS, beat_schedule=OFTEN, mongo_beat_files=["schedules.yaml"])
    (p.folder / "schedules.yaml").write_text("schedules: {filed: {task: tick, every: 500ms}}")

    shipped = files_in(installed.site / PACKAGE)
    assert shipped == files_in(source / PACKAGE)
    assert {Path("py.typed"), Path("schedules.schema.json")} <= shipped
    assert not any((installed.site / name).exists() for name in ("tests", "devtools", "examples"))
    installed.assert_runs(p, "declared", "filed")

    command = ["--url", mongo_url, "dashboard", "--token=open-sesame", "--port=0"]
    with installed.process(p, "celery-mongo-beat", *command) as dashboard:
        dashboard.wait_until(lambda: "Dashboard: " in dashboard.logs(), 60, "its address")
        address = dashboard.logs().partition("Dashboard: ")[2].split()[0]
        with httpx.Client(base_url=address, timeout=30, trust_env=False) as browser:
            browser.post("sign-in", data={"token": "open-sesame"})
            assert "filed" in browser.get("schedules?app=proj").text
            assert browser.get("static/base.css").status_code == 200


def test_the_core_alone_runs_and_names_each_missing_extra(urls, tmp_path, project, mongo_url):
    installed = Installed(tmp_path, f"celery-mongo-beat @ {urls['wheel']}")
    p = project(TASKS, beat_schedule=OFTEN, beat_scheduler="mongo")
    installed.assert_runs(p, "declared")

    sunset = "{event: sunset, latitude: 52.5, longitude: 13.4}"
    (p.folder / "sun.yaml").write_text(f"schedules: {{a: {{task: tick, solar: {sunset}}}}}")
    (p.folder / "days.yaml").write_text("calendars: {off: {holidays: DE}}")
    p.rewrite(TASKS, mongo_beat_metrics_port=1)  # refused before it would listen
    commands = {
        "solar": ["celery-mongo-beat", "validate", "sun.yaml"],
        "holidays": ["celery-mongo-beat", "validate", "days.yaml"],
        "dashboard": ["celery-mongo-beat", "--url", mongo_url, "dashboard", "--port=0"],
        "metrics": ["celery", "-A", p.module, "beat"],
    }
    for extra, command in commands.items():
        with installed.process(p, *command) as process:
            assert process.wait(60) != 0
        assert f"pip install 'celery-mongo-beat[{extra}]'" in process.logs()
        assert "Traceback" not in process.logs()
