from pathlib import Path

_DATA = Path(__file__).parents[2] / "data" / "quartz"

BAKERY_XML = (_DATA / "bakery.xml").read_text(encoding="utf-8")
BAKERY_YAML = (_DATA / "bakery.yaml").read_text(encoding="utf-8")


def element(tag, /, **children):
    inner = "".join(
        "<{0}>{1}</{0}>".format(name.replace("_", "-"), text) for name, text in children.items()
    )
    return f"<{tag}>{inner}</{tag}>"


def job(name="bake", **children):
    return element("job", name=name, **{"job_class": "bakery.BakeJob"} | children)


def trigger(kind, name="t", job_name="bake", **children):
    return f"<trigger>{element(kind, name=name, job_name=job_name, **children)}</trigger>"


def xml(*parts):
    body = "\n".join(parts)
    return f"<job-scheduling-data><schedule>\n{body}\n</schedule></job-scheduling-data>"
