"""`field__among=ids`: like `__in`, with the ids as one parameter, so that many are cheap."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import ForeignObject, Lookup, UUIDField, Value


class Ids(list[UUID]):
    """Ids that many queries will name, so that they are spelled out once. Never change it."""

    @classmethod
    def of(cls, ids: Iterable[UUID]) -> "Ids":
        return ids if isinstance(ids, Ids) else cls(ids)

    def plus(self, more: Collection[UUID]) -> "Ids":
        return Ids([*self, *more]) if more else self

    @cached_property
    def quoted(self) -> str:
        return ",".join([f'"{one.int:032x}"' for one in self])

    def resolve_expression(self, *_: object, **__: object) -> Value:
        """Keeps Django from walking the list each time."""
        return Value(self.quoted)


class PackedIds:
    """A long list of ids at 16 bytes each, where a list of objects would take over a hundred."""

    def __init__(self, ids: Iterable[UUID] = ()) -> None:
        self._packed = bytearray()
        for one in ids:
            self.append(one)

    def append(self, one: UUID) -> None:
        self._packed += one.bytes

    def __len__(self) -> int:
        return len(self._packed) // 16

    def __iter__(self) -> Iterator[UUID]:
        return chain.from_iterable(self.chunks(1000))

    def __contains__(self, one: object) -> bool:
        if not isinstance(one, UUID):
            return False
        alike = self._by_ending.get(one.int & 0xFFFF, b"")
        return any(alike[at : at + 16] == one.bytes for at in range(0, len(alike), 16))

    @cached_property
    def _by_ending(self) -> dict[int, bytearray]:
        """Never append once this is made."""
        found: dict[int, bytearray] = defaultdict(bytearray)
        for one in self:
            found[one.int & 0xFFFF] += one.bytes
        return found

    def chunks(self, size: int) -> Iterator[Ids]:
        for start in range(0, len(self._packed), 16 * size):
            some = bytes(self._packed[start : start + 16 * size])
            yield Ids(UUID(bytes=some[at : at + 16]) for at in range(0, len(some), 16))


@UUIDField.register_lookup
@ForeignObject.register_lookup
class Among(Lookup):
    lookup_name = "among"

    def get_prep_lookup(self) -> Value:
        return self.rhs if isinstance(self.rhs, Value) else Value(Ids(self.rhs).quoted)

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::uuid[])", [*params, f"{{{self.rhs.value}}}"]

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} IN (SELECT value FROM json_each(%s))", [*params, f"[{self.rhs.value}]"]


@UUIDField.register_lookup
class AnyOf(Lookup):
    """Like `__in` with a query, but PostgreSQL runs that first and then looks each id up."""

    lookup_name = "any_of"

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        query, more = self.process_rhs(compiler, connection)
        return f"{column} = ANY(ARRAY{query})", [*params, *more]
