"""`field__among=ids`: like `__in`, with the ids as one parameter, so that many are cheap."""

from collections.abc import Collection, Iterable
from functools import cached_property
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
