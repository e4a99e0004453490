"""YAML files as declarations."""

from collections.abc import Collection, Sequence

from celery_mongo_beat.errors import Problem, ValidationError, printable, show
from celery_mongo_beat.model.schedule import FILE
from celery_mongo_beat.sync.declarations import Declarations
from celery_mongo_beat.sync.file_patterns import find_files, fingerprint
from celery_mongo_beat.sync.file_reader import FileReader

__all__ = ["fingerprint", "read_files", "read_text"]


def read_files(
    patterns: Sequence[str], timezone: str | None, allow_tasks: Collection[str] = ()
) -> Declarations:
    """From paths, globs and `package:dir/file.yaml`. One ValidationError lists every fault."""
    return _checked(read_all(patterns, timezone, allow_tasks))


def read_text(
    text: str, name: str, timezone: str | None, allow_tasks: Collection[str] = ()
) -> Declarations:
    reader = FileReader(timezone, allow_tasks)
    reader.add(text.encode(errors="surrogatepass"), printable(name), FILE + name)
    return _checked(reader)


def read_all(
    patterns: Sequence[str], timezone: str | None, allow_tasks: Collection[str]
) -> FileReader:
    """Raises nothing, for a caller that has more checks to make on what was sound."""
    reader = FileReader(timezone, allow_tasks)
    files, reader.problems = find_files(patterns)
    for file in files:
        try:
            data = file.read()
        except ValueError as error:
            reader.problems.append(Problem((), str(error), file.name))
        else:
            reader.add(data, file.name, file.source)
    return reader


def rename_problems(declarations: Declarations) -> list[Problem]:
    heirs: dict[str, str] = {}
    problems: list[Problem] = []
    for name, declared in declarations.schedules.items():
        for earlier in declared.renamed_from:
            if earlier in declarations.schedules:
                why = "is still declared; remove one of the two"
            elif heirs.setdefault(earlier, name) != name:
                why = f"is also an earlier name of {show(heirs[earlier])}"
            else:
                continue
            problem = Problem((name, "renamed_from"), f"{show(earlier)} {why}")
            problems.append(declarations.placed(problem))
    return problems


def _checked(reader: FileReader) -> Declarations:
    if problems := reader.problems + rename_problems(reader.declarations):
        raise ValidationError(problems)
    return reader.declarations
