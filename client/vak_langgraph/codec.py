"""Serializing a thread's values, and each of its messages only once.

A graph may change a message in place, so one is known by its fields and never by its identity, and
each read gives new objects. `marshal` copies fields several times faster than the serializer, and
refuses all but plain data. Its bytes never leave this process.
"""

import marshal
from collections.abc import Iterable
from hashlib import sha256
from typing import Any, NamedTuple

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from vak_langgraph.wire import Value

_KINDS = frozenset((AIMessage, HumanMessage, SystemMessage, ToolMessage))
# Later versions write equal data differently, by what else refers to it.
_MARSHAL = 2

# A message's class and fields.
Frozen = tuple[type[BaseMessage], bytes]


class Dumped(NamedTuple):
    value: Value
    digest: bytes


class Codec:
    def __init__(self) -> None:
        self._dumped: dict[Frozen | None, Dumped] = {}
        self._loaded: dict[Value, tuple[Dumped, Frozen, set[str]]] = {}
        # Roughly the bytes that it holds.
        self.size = 0

    def dump(self, thing: Any, serde: SerializerProtocol) -> Dumped:
        if found := self._dumped.get(_frozen(thing)):
            return found
        kind, data = serde.dumps_typed(thing)
        return _with_digest(Value(kind, bytes(data)))

    def load(self, value: Value, serde: SerializerProtocol) -> Any:
        if found := self._loaded.get(value):
            return _thawed(found[1], found[2])
        thing = serde.loads_typed((value.type, value.data))
        if frozen := _frozen(thing):
            self._remember(_with_digest(value), frozen, set(thing.model_fields_set))
        return thing

    def dumped(self, value: Value) -> Dumped:
        return found[0] if (found := self._loaded.get(value)) else _with_digest(value)

    def only(self, values: Iterable[Value]) -> "Codec":
        """One that has forgotten all other messages."""
        kept, wanted = Codec(), self._loaded.keys() & values
        if len(wanted) == len(self._loaded):
            return self
        for value in wanted:
            kept._remember(*self._loaded[value])
        return kept

    def _remember(self, dumped: Dumped, frozen: Frozen, given: set[str]) -> None:
        self._dumped[frozen] = dumped
        self._loaded[dumped.value] = dumped, frozen, given
        self.size += len(dumped.value.data) + len(frozen[1])


def _with_digest(value: Value) -> Dumped:
    return Dumped(value, sha256(b"%b\0%b" % (value.type.encode(), value.data)).digest()[:16])


def _frozen(thing: Any) -> Frozen | None:
    if type(thing) not in _KINDS or thing.__pydantic_private__ is not None:
        return None
    try:
        return type(thing), marshal.dumps((thing.__dict__, thing.__pydantic_extra__), _MARSHAL)
    except ValueError:
        return None


def _thawed(frozen: Frozen, given: set[str]) -> BaseMessage:
    """As `pickle` would make it."""
    kind, data = frozen
    fields, extra = marshal.loads(data)
    message = kind.__new__(kind)
    message.__setstate__(
        {
            "__dict__": fields,
            "__pydantic_extra__": extra,
            "__pydantic_fields_set__": given.copy(),
            "__pydantic_private__": None,
        }
    )
    return message
