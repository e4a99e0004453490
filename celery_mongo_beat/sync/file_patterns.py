"""From paths, globs and package resources to files."""

import glob
import os
import re
from collections.abc import Sequence
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

from celery_mongo_beat.errors import Problem, printable, show, suggestion
from celery_mongo_beat.model.schedule import FILE

LARGEST_FILE = 64 * 2**20

# Two letters or more, so that a Windows drive is not taken for a package.
_RESOURCE = re.compile(r"(?P<package>[^\W\d][\w.]+):(?P<path>[^/\\].*)")
_WILDCARD = re.compile(r"[*?[]")


class File(NamedTuple):
    name: str  # for messages
    source: str
    path: Traversable

    def read(self) -> bytes:
        try:
            if not self.path.is_file():  # Opening a pipe could wait for ever.
                raise ValueError(_why_no_file(self.path))
            with self.path.open("rb") as stream:
                data = stream.read(LARGEST_FILE + 1)
        except OSError as error:
            raise ValueError(f"cannot be read: {error.strerror or error}") from None
        return data


def find_files(patterns: Sequence[str]) -> tuple[list[File], list[Problem]]:
    """Each file once, however many patterns or links lead to it."""
    files: dict[str, File] = {}
    problems: list[Problem] = []
    for pattern in map(os.fspath, patterns):
        try:
            for file in _matches(pattern):
                files.setdefault(os.path.realpath(str(file.path)), file)
        except (ValueError, OSError) as error:
            problems.append(Problem((), str(error), printable(pattern)))
    return list(files.values()), problems


def fingerprint(patterns: Sequence[str]) -> object:
    """Differs after any file is edited, added, removed or swapped. Reads no file's content."""
    files, problems = find_files(patterns)
    return tuple((file.source, _stamp(file.path)) for file in files), tuple(problems)


def _stamp(path: Traversable) -> tuple[int, ...] | None:
    try:
        status = Path(str(path)).stat()
    except OSError:
        return None
    # The inode shows a swapped link, and the change time a copy that kept its modification time.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _matches(pattern: str) -> list[File]:
    resource = _RESOURCE.fullmatch(pattern)
    if resource and not os.path.lexists(pattern):
        return _resources(resource["package"], resource["path"])
    # Links stay unresolved: a ConfigMap's target has a new name after every update.
    return [
        File(printable(name), FILE + os.path.abspath(name), Path(name))  # noqa: PTH100
        for name in _expand(os.path.expanduser(pattern), Path())  # noqa: PTH111
    ]


def _resources(package: str, pattern: str) -> list[File]:
    try:
        root = resources.files(package)
    except Exception as error:  # Importing runs the package's own code.
        raise ValueError(f"the package {show(package)} cannot be imported: {error}") from None
    first = Path(pattern).parts[0] if Path(pattern).parts else ""
    # A namespace package has no one folder, but what lies in it has.
    folder = Path(str(root.joinpath(first))).parent
    return [
        File(printable(f"{package}:{name}"), f"{FILE}{package}:{name}", root.joinpath(name))
        for name in _expand(pattern, folder)
    ]


def _expand(pattern: str, folder: Path) -> list[str]:
    if not _WILDCARD.search(pattern) or os.path.lexists(folder / pattern):
        return [pattern]
    # Unlike Path.glob, this leaves out hidden names: a ConfigMap's `..data`, an editor's drafts.
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    if names := sorted(name for name in found if not (folder / name).is_dir()):
        return names
    raise ValueError("no file matches this pattern")


def _why_no_file(path: Traversable) -> str:
    if path.is_dir():
        return f"is a folder; name its files, as in {printable(path.name)}/*.yaml"
    local = Path(str(path))
    if local.exists():
        return "is not a regular file"
    others = [each.name for each in local.parent.iterdir()] if local.parent.is_dir() else []
    return f"no such file{suggestion(local.name, set(others) - {local.name})}"
