import pytest

from celery_mongo_beat.errors import ValidationError
from celery_mongo_beat.sync.quartz import convert_files

_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
_ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(10))
ROOT = "job-scheduling-data"

REFUSED = {
    "version-1.5": ("<quartz><job/></quartz>", "Quartz 1.5"),
    "version-1.5-with-dtd": ('<!DOCTYPE quartz SYSTEM "q.dtd"><quartz/>', "Quartz 1.5"),
    "entities": (f'<!DOCTYPE a [<!ENTITY e0 "x">{_ENTITIES}]><{ROOT}>&e10;</{ROOT}>', "entity"),
    "external-dtd": (f'<!DOCTYPE {ROOT} SYSTEM "jobs.dtd"><{ROOT}/>', "DTD"),
    "deep": ("<a>" * 100_000, "20 levels"),
    "spring": ("<beans/>", f"expected the root <{ROOT}>, got <beans>"),
    "cut-short": (f"\n<{ROOT}>\n<schedule>", "jobs1:3: not well-formed XML"),
    "ampersand": (f"<{ROOT}>a & b</{ROOT}>", "write & as &amp;"),
    "gbk": (f'<?xml version="1.0" encoding="GBK"?><{ROOT}/>', "save the file as UTF-8"),
    "unknown-encoding": (f'<?xml version="1.0" encoding="x"?><{ROOT}/>', "save the file as UTF-8"),
    "no-bytes": ("", "is empty"),
    "ours": ("schedules: {}", "already in celery-mongo-beat's format"),
    "other-yaml": ("- 1", "with the key `schedule`"),
    "aliases": (f"a0: &a0 x\n{_ALIASES}schedule: []", "aliases expand"),
    "python-tag": ("schedule: !!python/name:os.getcwd x", "is not allowed"),
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_refused_with_the_file_and_the_cause(convert, text, cause):
    with pytest.raises(ValidationError, match="jobs1") as caught:
        convert(text)
    assert cause in str(caught.value)


def test_an_oversized_file_is_refused(convert):
    with pytest.raises(ValidationError, match="is over 32 MiB"):
        convert(b"<" * (33 * 2**20))


def test_every_missing_file_is_named(tmp_path):
    with pytest.raises(ValidationError, match=r"a\.xml: no such file\n.*b\.xml: no such file"):
        convert_files([str(tmp_path / "a.xml"), str(tmp_path / "b.xml")])
