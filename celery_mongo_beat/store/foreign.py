"""Reads another scheduler's MongoDB documents, live or exported. Nothing here writes."""

from typing import Any

from bson import json_util
from bson.codec_options import CodecOptions, DatetimeConversion
from bson.errors import BSONError
from pymongo import errors

from celery_mongo_beat.errors import SettingsError, ValidationError, show
from celery_mongo_beat.settings import read_settings
from celery_mongo_beat.store.connection import Connection, Document, address_of

# Naive times, as mongoengine hands them to a task. A bad value spoils its own document only.
_CODEC: CodecOptions[Document] = CodecOptions(
    datetime_conversion=DatetimeConversion.DATETIME_AUTO, unicode_decode_error_handler="replace"
)


def read_collection(
    url: str, database: str | None, collection: str, default_database: str
) -> list[Document]:
    """`database` outranks the one in the URL, which outranks `default_database`."""
    try:
        connection = Connection(read_settings({"url": url, "app": "import"}))
        client = connection.database.client
        name = database or client.get_default_database(default_database).name
        source = client.get_database(name, codec_options=_CODEC)[collection]
    except (SettingsError, errors.InvalidName) as error:
        cause = str(error).split(": ", 1)[-1]  # The setting that it names is not the one at fault.
        raise ValidationError(f"cannot read from {address_of(url)}: {cause}") from None
    documents = connection.call(lambda: list(source.find()))
    if not documents:
        raise ValidationError(
            f"{address_of(url)} has nothing in the collection {show(collection)} of the database "
            f"{show(name)}; name the right ones with --collection and --database"
        )
    return documents


def from_extended_json(value: dict[str, Any]) -> Any:
    """A `json` object hook. What is not valid extended JSON stays a plain object."""
    try:
        return json_util.object_hook(value)
    except (BSONError, ValueError, TypeError, LookupError, ArithmeticError, AttributeError):
        return value
