"""Reading the fields that the formats have in common."""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from lifecycle.errors import InvalidInput
from lifecycle.importers.records import Long
from lifecycle.jsontext import MAX_DEPTH, Json, check_depth, encode
from lifecycle.people.identities import normalise

NOT_TEXT = "the text is not UTF-8, or has half of a surrogate pair"
# No time in seconds is this late, and no export's in milliseconds is this early.
_MILLIS_FROM = 10**11
_YEAR_9999 = 253_370_764_800_000

Id = str | int
Time = str | float | None
_T = TypeVar("_T")


def typed(value: Any, kind: type[_T]) -> _T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InvalidInput(str(error).replace("`$.", "`").replace(" - at", " at")) from None
    except UnicodeEncodeError:
        raise InvalidInput(NOT_TEXT) from None


def array(record: Json, name: str) -> list[Any] | Long:
    if not isinstance(found := record.get(name), list | Long):
        raise InvalidInput(f"`{name}` is not an array")
    return found


def first_of(values: Any) -> Json:
    """An array's first object, to tell formats apart by. Empty if it starts with none."""
    first = next(iter(values), None) if isinstance(values, list | Long) else None
    return first if type(first) is dict else {}


def checked_size(value: Any) -> int:
    """How many bytes it takes as JSON, if it can be stored."""
    try:
        data = encode(value)
    except UnicodeEncodeError:
        raise InvalidInput(NOT_TEXT) from None
    except TypeError:  # It has a `Long`.
        raise InvalidInput("a field is too long for this format") from None
    if data.count(b"{") + data.count(b"[") > MAX_DEPTH:
        check_depth(value)
    return len(data)


def millis(time: Time) -> int | None:
    """From ISO 8601, where no zone means UTC, or from a number of seconds."""
    if time is None or time == "":
        return None
    try:
        if isinstance(time, str) and time[4:5] == "-":
            at = datetime.fromisoformat(time)
            seconds = (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
        else:
            seconds = float(time)
        found = int(seconds) if seconds >= _MILLIS_FROM else round(seconds * 1e6) // 1000
    except (ValueError, OverflowError):
        found = -1
    if not 0 <= found < _YEAR_9999:
        raise InvalidInput(f"{str(time)[:40]!r} is not a time")
    return found


@lru_cache(maxsize=4096)
def identity(service: str, user: Id | None) -> str | None:
    return normalise(f"{service}:{user}") if user else None


def rest(record: Json, taken: Collection[str] = ()) -> Json:
    """The other fields, without those that are null, false or empty."""
    return {
        name: value
        for name, value in record.items()
        if name not in taken and (value or type(value) in (int, float))
    }


def filled(item: Json, **fields: Any) -> Json:
    """The item, with those of these fields that have something in them."""
    for name, value in fields.items():
        if value:
            item[name] = value
    return item


def tool_call(call_id: str, name: str, arguments: Any) -> Json:
    if not isinstance(arguments, str):
        checked_size(arguments)
        arguments = encode(arguments).decode()
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
