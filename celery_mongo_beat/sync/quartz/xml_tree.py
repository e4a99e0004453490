"""XML as a tree that knows its lines. Entities and DTDs are refused before anything expands."""

from dataclasses import dataclass, field
from xml.parsers import expat

from celery_mongo_beat.errors import Problem, ValidationError

_DEEPEST = 20
_MOST_ELEMENTS = 1_000_000


@dataclass(slots=True)
class Element:
    tag: str  # without its prefix: Java and .NET differ in namespace, and many files have none
    line: int
    text: str = ""
    children: list["Element"] = field(default_factory=list)


def parse(data: bytes, name: str) -> Element:
    parser = expat.ParserCreate()
    stack = [Element("", 0)]
    count = 0

    def start(tag: str, _attributes: object) -> None:
        nonlocal count
        count += 1
        if len(stack) > _DEEPEST or count > _MOST_ELEMENTS:
            raise ValueError(
                f"is over the limit of {_DEEPEST} levels or {_MOST_ELEMENTS:,} elements"
            )
        element = Element(tag.rpartition(":")[2], parser.CurrentLineNumber)
        if count == 1:
            _refuse_old_format(element.tag)
        stack[-1].children.append(element)
        stack.append(element)

    def characters(text: str) -> None:
        element = stack[-1]
        if not element.children:
            element.text += text

    parser.buffer_text, parser.buffer_size = True, 2**20
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = characters
    parser.StartDoctypeDeclHandler = _check_doctype
    # XML allows nothing before its declaration, but a pasted file often starts with a blank line.
    body = data.lstrip()
    blank_lines = data.count(b"\n", 0, len(data) - len(body))
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        cause = f"not well-formed XML: {expat.ErrorString(error.code)}"
        if "invalid token" in cause:
            cause = "not well-formed XML: write & as &amp; and < as &lt;, and save it as UTF-8"
    except (ValueError, LookupError) as error:
        cause = str(error) + ("; save the file as UTF-8" if "encoding" in str(error) else "")
    else:
        return _shifted(stack[0].children[0], blank_lines)
    raise ValidationError([Problem((), cause, f"{name}:{parser.CurrentLineNumber + blank_lines}")])


def _shifted(element: Element, lines: int) -> Element:
    if lines:
        element.line += lines
        for child in element.children:
            _shifted(child, lines)
    return element


def _check_doctype(root: str, system_id: str | None, _public_id: str | None, subset: int) -> None:
    _refuse_old_format(root)
    if system_id or subset:
        raise ValueError("a DTD or entity declaration is not allowed; remove the DOCTYPE")


def _refuse_old_format(root: str) -> None:
    if root == "quartz":
        raise ValueError(
            "the root <quartz> is the Quartz 1.5 format, which is not supported; "
            "expected job-scheduling-data 1.8 or 2.0"
        )
