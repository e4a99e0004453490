"""Options made from a table of keys. They only turn text into values: the table checks them."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import click

from celery_mongo_beat.cli.options import F
from celery_mongo_beat.errors import show
from celery_mongo_beat.model.keys import Key, Keys

Schema = Mapping[str, Any]


def key_options(table: Mapping[str, Key]) -> Callable[[F], F]:
    """The command gets each key as a keyword, which is None if its option was not given."""

    def decorate(function: F) -> F:
        for name, key in reversed(list(table.items())):
            function = _option(name, key)(function)
        return function

    return decorate


def given(keys: Keys) -> Keys:
    return {name: value for name, value in keys.items() if value is not None}


def _option(name: str, key: Key) -> Callable[[F], F]:
    flag, schema = name.replace("_", "-"), key.kind.schema
    types = _types(schema)
    if types == {"boolean"}:
        return click.option(f"--{flag}/--no-{flag}", name, default=None, help=key.help)
    repeatable = "anyOf" in schema and "array" in types and bool(types & {"string", "integer"})

    def read(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
        if len(texts) > 1 and not repeatable:
            raise click.BadParameter("give it only once")
        values = [_value(text, types) for text in texts]
        return values if len(values) > 1 else values[0] if values else None

    return click.option(
        f"--{flag}",
        name,
        multiple=True,
        callback=read,
        metavar=_metavar(schema, types),
        help=key.help + (" Repeatable." if repeatable else ""),
    )


def _types(schema: Schema) -> set[str]:
    if "anyOf" in schema:
        return {each for part in schema["anyOf"] for each in _types(part)}
    stated = schema.get("type", "string")
    return {stated} if isinstance(stated, str) else set(stated)


def _metavar(schema: Schema, types: set[str]) -> str:
    if "enum" in schema:
        return "|".join(word for word in schema["enum"] if isinstance(word, str))
    if "string" in types:
        return "TEXT|JSON" if "object" in types else "TEXT"
    return "N" if "integer" in types else "JSON"


def _value(text: str, types: set[str]) -> Any:
    if types & {"array", "object"} and (
        text.lstrip().startswith(("[", "{")) or not types & {"string", "integer"}
    ):
        return _from_json(text, types)
    if "integer" in types:
        try:
            return int(text)
        except ValueError:
            return text  # The table says what it expected.
    return text


def _from_json(text: str, types: set[str]) -> Any:
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        example = """'{"key": "value"}'""" if "object" in types else """'[42, "text"]'"""
        cause = "nested too deeply" if isinstance(error, RecursionError) else error
        raise click.BadParameter(
            f"expected JSON such as {example}, got {show(text)} ({cause})"
        ) from None


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"JSON has no {word}")
