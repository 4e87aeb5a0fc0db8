"""Turning a graph's values into a request that has only what Vak lacks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import takewhile
from typing import Any, NamedTuple

from langgraph.checkpoint.serde.base import SerializerProtocol

from vak_langgraph import wire
from vak_langgraph.messages import is_message, item_of

# A value, as a serializer gives it.
Typed = tuple[str, bytes]


@dataclass
class Known:
    """What Vak has of one thread, as numbers and digests. It holds no content."""

    generation: str | None = None
    numbers: dict[bytes, int] = field(default_factory=dict)
    # The digests of list items that were looked at for the transcript. Those of subgraphs are
    # apart, since Vak may have left out there what it takes from the outer graph.
    said: set[bytes] = field(default_factory=set)
    said_inside: set[bytes] = field(default_factory=set)
    # Each channel's last list: its number, and those of its items.
    lists: dict[str, tuple[int, list[int]]] = field(default_factory=dict)
    # The checkpoint that was last read or saved, by namespace.
    heads: dict[str, wire.Checkpoint] = field(default_factory=dict)

    def learn(self, page: wire.History) -> None:
        for one in page.data:
            self.heads[one.ns] = one
            for number in one.values.values():
                self.numbers[_digest(typed(page.values[number]))] = number
            for channel, number in one.lists.items():
                items = page.lists[number]
                digests = list(_digests(typed(page.values[item]) for item in items))
                self.numbers.update(zip(digests, items, strict=True))
                (self.said_inside if one.ns else self.said).update(digests)
                self.lists[channel] = number, items


class Where(NamedTuple):
    """Where in a graph a value is."""

    ns: str
    in_state: bool
    # It is a subgraph's input.
    is_handed: bool


class Packer:
    """Builds one request. What is new in it has a negative number until Vak has answered."""

    def __init__(self, step: wire.Step, known: Known, serde: SerializerProtocol) -> None:
        self.step, self._known, self._serde = step, known, serde
        self._new = Known(lists=dict(known.lists))
        step.generation = known.generation

    def value(self, value: Any) -> int:
        dumped = self._serde.dumps_typed(value)
        return self._number(_digest(dumped), dumped)

    def pack(self, channel: str, value: Any, where: Where) -> tuple[int, bool]:
        """Its number, and whether that is a list's."""
        if type(value) is not list or not value or isinstance(value[0], int | float):
            if is_message(value, in_state=False):
                self._items([value], where._replace(in_state=False))
            return self.value(value), False
        items = self._items(list(value), where)
        base, before = self._new.lists.get(channel, (None, []))
        if base is not None and items == before:
            return base, True
        keep = sum(takewhile(bool, map(int.__eq__, items, before)))
        self.step.lists.append(wire.Chain(items[keep:], base if keep else None, keep))
        if where.in_state:
            self._new.lists[channel] = -len(self.step.lists), items
        return -len(self.step.lists), True

    def commit(self, saved: wire.Saved, known: Known) -> None:
        """Remember what Vak now has, by the numbers that it gave."""

        def value(number: int) -> int:
            return number if number >= 0 else saved.first_value - 1 - number

        def chain(number: int) -> int:
            return number if number >= 0 else saved.first_list - 1 - number

        new = self._new
        known.numbers |= {digest: value(number) for digest, number in new.numbers.items()}
        known.said |= new.said
        known.said_inside |= new.said_inside
        for channel, (number, items) in new.lists.items():
            if number < 0:
                known.lists[channel] = chain(number), [*map(value, items)]
        if own := self.step.checkpoint:
            own.values = {channel: value(number) for channel, number in own.values.items()}
            own.lists = {channel: chain(number) for channel, number in own.lists.items()}
            known.heads[own.ns] = own

    def _items(self, values: list[Any], where: Where) -> list[int]:
        dumped, numbers = [*map(self._serde.dumps_typed, values)], []
        said = [self._known.said, self._new.said]
        if where.ns:
            said += self._known.said_inside, self._new.said_inside
        for value, one, digest in zip(values, dumped, _digests(dumped), strict=True):
            numbers.append(self._number(digest, one))
            if any(digest in some for some in said):
                continue
            if is_message(value, in_state=where.in_state):
                # Read back, since the graph goes on meanwhile and may be changing the original.
                message = self._serde.loads_typed(one)
                if is_message(message, in_state=where.in_state):
                    said[-1].add(digest)
                    self.step.items.append(item := item_of(message, f"lg_{digest.hex()}"))
                    if where.is_handed:
                        self.step.handed.append(item["id"])
        return numbers

    def _number(self, digest: bytes, dumped: Typed) -> int:
        number = self._known.numbers.get(digest)
        if number is None and (number := self._new.numbers.get(digest)) is None:
            self.step.values.append(wire.Value(dumped[0], bytes(dumped[1])))
            number = self._new.numbers[digest] = -len(self.step.values)
        return number


def typed(value: wire.Value) -> Typed:
    return value.type, value.data


def _digest(dumped: Typed) -> bytes:
    return sha256(b"%b\0%b" % (dumped[0].encode(), dumped[1])).digest()[:16]


def _digests(items: Iterable[Typed]) -> Iterator[bytes]:
    """An item that repeats gets another digest each time, as saying "yes" twice is two messages."""
    seen: dict[bytes, int] = {}
    for digest in map(_digest, items):
        times = seen[digest] = seen.get(digest, -1) + 1
        yield digest + times.to_bytes(4) if times else digest
