import textwrap

import pytest

from celery_mongo_beat.sync.file_patterns import LARGEST_FILE
from celery_mongo_beat.sync.files import read_files, read_text
from tests.sync.files.support import problems, write


def faults(text, allow_tasks=()):
    return problems(read_text, textwrap.dedent(text).lstrip("\n"), "f.yaml", "UTC", allow_tasks)


def assert_lines(found, *expected):
    """Each expectation is how a message starts, and a part of the rest."""
    assert len(found) == len(expected), found
    for line, (start, part) in zip(found, expected, strict=True):
        assert line.startswith(start), line
        assert part in line


def test_all_faults_come_at_once_with_line_key_and_suggestion():
    text = """
    timzone: UTC
    defaults:
      overlap: skp
    calendars:
      closed: {weekday: sun}
    schedules:
      a:
        task: t
        crn: "* * * * *"
        renamed_form: z
      b:
        queue: 7
      c:
        task: t
        triggers:
          - name: x
            cron: "61 * * * *"
      a: {task: t}
    """
    assert_lines(
        faults(text),
        ("f.yaml:1: timzone:", "'timezone'"),
        ("f.yaml:3: defaults.overlap:", "did you mean 'skip'"),
        ("f.yaml:5: calendars.closed.weekday:", "'weekdays'"),
        ("f.yaml:9: schedules.a.crn:", "'cron'"),
        ("f.yaml:10: schedules.a.renamed_form:", "'renamed_from'"),
        ("f.yaml:11: schedules.b.task:", "is required"),
        ("f.yaml:12: schedules.b.queue:", "quotes"),
        ("f.yaml:17: schedules.c.triggers.x.cron:", "61"),
        ("f.yaml:18: schedules.a:", "twice; the first is on line 7"),
    )


def test_a_fault_that_is_inherited_points_to_where_it_is_written():
    text = """
    x-base: &base
      every: often
    defaults:
      cron: "61 * * * *"
    schedules:
      a: {task: t, <<: *base}
      b: {task: t}
    """
    assert_lines(
        faults(text), ("f.yaml:2: schedules.a.every", "often"), ("f.yaml:4: schedules.b.cron", "61")
    )


@pytest.mark.parametrize("text", ["", "# later\n", "---\n", "schedules:", "timezone: UTC", "[]"])
def test_nothing_is_not_taken_for_no_schedules(text):
    assert_lines(faults(text), ("f.yaml:1:", "`schedules: {}`"))


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("    cron: */5 * * * *", "in quotes"),
        ("    cron: @daily", "quote"),
        ("\tevery: 5m", "tab"),
        ("    description: note: this", "quote"),
        ("    queue: {{ queue }}", "template"),
        ("    args: *missing", "no anchor named 'missing'"),
        ("    args: &own [*own]", "no anchor named 'own'"),
        ("    cron:", "has no value"),
        ("    kwargs: {id:42}", "space after the colon"),
        ("    args: " + "[" * 70 + "]" * 70, "nested too deeply"),
        ("    <<: 5", "expected keys"),
        ("    task: u", "twice"),
        ("    args: [\0]", "UTF-8"),
        ("    args: [!!int x]", "not a valid !!int"),
        ("    args: [{__type__: decimal, __value__: x}]", "does not fit"),
        ("    args: !!python/object/apply:print [x]", "not allowed"),
        ("    queue: !ENV QUEUE", "not allowed"),
        ("    args: " + "[" * 100_000, "nested too deeply"),
        ("    renamed_from: a", "still declared"),
        ("--- {schedules: {}}", "second YAML document"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_explained(line, part):
    assert_lines(faults(f"schedules:\n  a:\n    task: t\n{line}"), ("f.yaml:4:", part))


@pytest.mark.parametrize("repeat", ["[{}]", "{{<<: [{}]}}"])
def test_an_alias_bomb_is_refused_before_it_is_spelt_out(repeat):
    levels = [f"x-{n + 1}: &a{n + 1} " + repeat.format(f"*a{n}, " * 9) for n in range(30)]
    text = "\n".join(["x-0: &a0 {k: v}", *levels, "schedules: {a: {task: t, args: [*a30]}}"])
    assert_lines(faults(text), ("f.yaml:", "aliases expand"))


def test_defaults_cannot_be_used_as_a_bomb():
    names = "".join(f"  s{n}: {{}}\n" for n in range(1000))
    text = f"defaults: {{task: t, args: [{'x' * 200_000}]}}\nschedules:\n{names}"
    assert_lines(faults(text), ("f.yaml:1: defaults", "too large"))


def test_an_oversized_file_is_refused(here):
    with (here / "big.yaml").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    assert problems(read_files, ["big.yaml"], None) == ["big.yaml: is over 64 MiB; split it"]


@pytest.mark.parametrize(
    "keys",
    [
        "task: celery.starmap",
        "task: t, options: {link: celery.starmap}",
        "task: t, options: {link_error: [{task: celery.starmap}]}",
        "task: t, options: {chain: [{task: u, options: {link: {task: celery.starmap}}}]}",
        "task: t, options: {chord: {task: u, subtask_type: xstarmap}}",
        "task: t, options: {headers: {task: celery.starmap}}",
    ],
)
def test_built_in_tasks_need_to_be_allowed(keys):
    text = f"schedules: {{a: {{{keys}}}}}"
    assert_lines(faults(text, ["celery.map"]), ("f.yaml:1:", "mongo_beat_allow_tasks"))
    assert "a" in read_text(text, "f.yaml", None, ["celery.starmap"]).schedules


def test_a_built_in_task_cannot_come_in_through_defaults():
    text = "defaults: {task: celery.map}\nschedules:\n  a: {}"
    assert_lines(faults(text), ("f.yaml:1: schedules.a.task", "built into Celery"))


def test_a_name_in_two_files_is_an_error(here):
    for name in ("one.yaml", "two.yaml"):
        write(here / name, "calendars: {c: {weekdays: sun}}\nschedules: {a: {task: t}}")
    assert problems(read_files, ["*.yaml"], None) == [
        "two.yaml:1: calendars.c: is given twice; the first is at one.yaml:1",
        "two.yaml:2: schedules.a: is given twice; the first is at one.yaml:2",
    ]
