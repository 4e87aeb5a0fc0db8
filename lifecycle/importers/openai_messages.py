"""Reading OpenAI chat messages: records with `messages`, or with tau-bench's `traj`."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, TextIO

import msgspec

from lifecycle.conversations.details import check_metadata
from lifecycle.conversations.entries import item_problem
from lifecycle.errors import InvalidInput
from lifecycle.importers.records import read_records
from lifecycle.importers.shape import Format, Incoming, Problem
from lifecycle.jsontext import Json, check_depth
from lifecycle.people.identities import normalise

OPENAI = Format("OpenAI messages")

_canonical = msgspec.json.Encoder(order="sorted").encode


def read_conversations(file: TextIO, name: str, person: str | None) -> Iterator[Incoming | Problem]:
    """`person` is for the records that name nobody."""
    # These records have no id, so each is known by its content and by which copy of that it is.
    copies: Counter[bytes] = Counter()
    record = None
    for record in read_records(file):
        try:
            if record.problem:
                raise InvalidInput(record.problem)
            incoming = _conversation(record.value, person)
        except InvalidInput as error:
            yield Problem(name, record.line, str(error))
            continue
        copies[incoming.import_id] += 1
        yield incoming._replace(
            import_id=b"%b:%d" % (incoming.import_id, copies[incoming.import_id])
        )
    if record is None:
        yield Problem(name, 1, "the file has no records")


def _conversation(record: Any, default_person: str | None) -> Incoming:
    field = "traj" if isinstance(record, dict) and "messages" not in record else "messages"
    if not isinstance(record, dict) or not isinstance(record.get(field), list):
        raise InvalidInput("expected an object with a `messages` or `traj` array")
    check_depth(record)
    try:
        content = _canonical(record)
    except UnicodeEncodeError:
        raise InvalidInput("the text is not UTF-8, or has half of a surrogate pair") from None
    items = record.pop(field)
    for index, item in enumerate(items):
        if problem := item_problem(item):
            raise InvalidInput(f"{field}[{index}] {problem}")
    details: Json = {}
    if isinstance(record.get("metadata"), dict):
        details["metadata"] = check_metadata(record.pop("metadata"))
    if record:
        details["source"] = record
    named = _person(details)
    person = normalise(named) if named else default_person
    return Incoming(
        sha256(content).digest(), person, items, details, len(content), not named, OPENAI
    )


def _person(details: Json) -> str | None:
    for path in (("metadata", "person"), ("source", "info", "task", "user_id")):
        value: Any = details
        for step in path:
            value = value.get(step) if isinstance(value, dict) else None
        if type(value) in (str, int):
            return str(value)
    people = details.get("source", {}).get("people")  # As an export has them.
    is_one = isinstance(people, list) and len(people) == 1 and isinstance(people[0], str)
    return people[0] if is_one else None
