"""What unquoted YAML stands for, and how to spell a value so that every YAML reader agrees.

Reading follows YAML 1.2, where `NO`, `on`, `12:30` and dates are text. So is `010`, which the
two versions read as different numbers, and which is more often a postal code.
"""

import math
import re
from functools import lru_cache
from typing import Any

_WORDS: dict[str, Any] = {
    spelling: value
    for word, value in {
        "null": None,
        "true": True,
        "false": False,
        ".inf": math.inf,
        "+.inf": math.inf,
        "-.inf": -math.inf,
        ".nan": math.nan,
    }.items()
    for spelling in (word, word.title(), word.upper())
} | {"": None, "~": None, ".NaN": math.nan}
_NUMBER_STARTS = frozenset("0123456789+-.")
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,3999})|0x[0-9a-fA-F]{1,3000}|0o[0-7]{1,3000}")
_FLOAT = re.compile(
    r"[-+]?(?:(?:(?:0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    r"|(?:0|[1-9][0-9]*)[eE][-+]?[0-9]+)"
)

_PLAIN = re.compile(r"[^\W\d][\w./-]*(?: [\w./-]+)*|[0-9]+(?: ?[dhmswy][a-z]*[0-9]*)+")
_RESERVED = frozenset(("null", "true", "false", "yes", "no", "on", "off", "y", "n"))
_LONGEST_PLAIN = 100
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def read_plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in _NUMBER_STARTS:
        if _INTEGER.fullmatch(text):
            return int(text, 0)
        if _FLOAT.fullmatch(text):
            return float(text)
    return text


def spell(value: str | float | None) -> str:
    if isinstance(value, str):
        return _spell_text(value)
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, int):
        return str(int(value))
    if not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    written = repr(value)
    return written if "." in written else written.replace("e", ".0e")  # YAML 1.1 needs the point


@lru_cache(maxsize=1024)
def _spell_text(text: str) -> str:
    # An interval's unit can be split in many ways, which a long text would make slow.
    short = len(text) <= (12 if text[:1].isdigit() else _LONGEST_PLAIN)
    if short and _PLAIN.fullmatch(text) and text.lower() not in _RESERVED:
        return text
    if text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return f'"{"".join(map(_escaped, text))}"'


def _escaped(char: str) -> str:
    if "\ud800" <= char <= "\udfff":
        raise ValueError("it holds half of a surrogate pair, which YAML cannot spell")
    if char in _ESCAPES or char.isprintable():
        return _ESCAPES.get(char, char)
    return f"\\u{ord(char):04x}" if char <= "\uffff" else f"\\U{ord(char):08x}"
