"""Finds server programs: on PATH, else conda-forge's, installed into `.servers/` on first use.

`python -m devtools.programs [PROGRAM[=VERSION] ...]` installs ahead of time.
"""

import fcntl
import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SERVERS = Path(__file__).resolve().parent.parent / ".servers"

PACKAGES = {
    "mongod": "mongodb",
    "mongos": "mongodb",
    "redis-server": "redis-server",
    "rabbitmq-server": "rabbitmq-server",
}


def find(program: str, version: str | None = None) -> Path:
    """The path of `program`. `version` is a prefix, such as "5.0"; MONGO_VERSION is MongoDB's."""
    package = PACKAGES[program]
    if package == "mongodb":
        version = version or os.environ.get("MONGO_VERSION")
    found = shutil.which(program)
    if found and (not version or _has_version(found, version)):
        return Path(found)
    return install(package, version) / "bin" / program


def install(package: str, version: str | None = None) -> Path:
    """Install a conda-forge package into a folder of its own, once, and return the folder."""
    name = f"{package}-{version or 'latest'}"
    prefix = SERVERS / name
    complete = prefix / ".complete"
    SERVERS.mkdir(exist_ok=True)
    with (SERVERS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Installed files hold their own absolute path, so a moved checkout installs afresh.
        if not complete.exists() or complete.read_text() != str(prefix):
            shutil.rmtree(prefix, ignore_errors=True)
            spec = f"{package} {version}.*" if version else package
            print(f"Installing {spec} from conda-forge into {prefix}", file=sys.stderr)
            _download(spec, prefix)
            complete.write_text(str(prefix))
    return prefix


def _download(spec: str, prefix: Path) -> None:
    script = Path(__file__).with_name("download.py")
    done = subprocess.run([sys.executable, "-P", script, spec, prefix], stderr=subprocess.PIPE)
    if done.returncode:
        cause = done.stderr.decode(errors="replace")[-1000:]
        raise RuntimeError(
            f"cannot install {spec} from conda-forge; put it on PATH instead:\n{cause}"
        )


@functools.cache
def _has_version(program: str, version: str) -> bool:
    output = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    return re.search(rf"\bv=?{re.escape(version)}\b", output) is not None


if __name__ == "__main__":
    for wanted in sys.argv[1:] or ["mongod", "redis-server"]:
        print(find(*wanted.split("=", 1)))
