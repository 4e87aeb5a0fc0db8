"""Bodies as msgspec structs, which are checked many times faster than with serializers."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

import msgspec
from drf_spectacular.utils import extend_schema

from lifecycle.errors import InvalidInput
from lifecycle.ids import parse_id
from lifecycle.jsontext import Json
from lifecycle.pieces.sources import Cited, Origin

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])
_NOT_IN_OPENAPI = ("contentEncoding", "propertyNames")
_FIELD = re.compile(r"field `([^`]*)`|at `\$\.(\w+)")


class Body(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A misspelt `person` or `derived_from` would put data beyond an erasure, so it is refused."""


class Turns(Body):
    id: str
    person: str


# Ids. With a person, only their turns in that conversation.
Sources = list[str | Turns] | str | None


class HasOrigin(Protocol):
    person: str | None
    derived_from: Sources
    agent: str | None
    space: str | None


class Derived(Body):
    person: str | None = None
    derived_from: Sources = None
    agent: str | None = None
    space: str | None = None


class Page(msgspec.Struct, Generic[T]):
    data: Sequence[T]
    has_more: bool = False
    last_id: str | None = None
    object: str = "list"


def cited(given: Sources) -> list[Cited]:
    return [
        Cited(parse_id(one)) if isinstance(one, str) else Cited(parse_id(one.id), one.person)
        for one in ([given] if isinstance(given, str) else given or ())
    ]


def origin_of(given: HasOrigin, header: str | None) -> Origin:
    person = one_person(given.person, header)
    return Origin(person, cited(given.derived_from), given.agent, given.space)


def one_person(given: str | None, header: str | None) -> str | None:
    if None not in (given, header) and given != header:
        raise InvalidInput("`person` and the Vak-Person header disagree.", param="person")
    return header if given is None else given


def converted(body: Json, struct: type[T]) -> T:
    try:
        return msgspec.convert(body, struct)
    except msgspec.ValidationError as error:
        field = _FIELD.search(str(error))
        param = field and (field[1] or field[2] or "")[:100]
        raise InvalidInput(f"{str(error)[:300]}.", param=param) from None


def schema_of(struct: Any) -> Json:
    """For `extend_schema`. It is written out in place, since no struct has itself inside it."""
    (schema,), named = msgspec.json.schema_components([struct], ref_template="{name}")

    def inlined(part: Any) -> Any:
        if isinstance(part, list):
            return [*map(inlined, part)]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inlined(named[part["$ref"]])
        choices = part.get("anyOf")
        if isinstance(choices, list) and {"type": "null"} in choices:
            rest = [one for one in choices if one != {"type": "null"}]
            return {**inlined(rest[0] if len(rest) == 1 else {"anyOf": rest}), "nullable": True}
        return {
            name: inlined(one)
            for name, one in part.items()
            if (name, one) != ("required", []) and name not in _NOT_IN_OPENAPI
        }

    return dict(inlined(schema))


def described(
    request: Any, response: Any, *statuses: int, **more: Any
) -> Callable[[Handler], Handler]:
    """Declare a route's body and answer."""
    body = request and {"application/json": schema_of(request)}
    return extend_schema(
        request=body, responses=dict.fromkeys(statuses or [200], schema_of(response)), **more
    )
