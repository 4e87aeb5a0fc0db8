"""`field__among=ids`: like `__in`, with the ids as one parameter, so that many are cheap."""

from typing import Any

from django.db.models import ForeignObject, Lookup, UUIDField


@UUIDField.register_lookup
@ForeignObject.register_lookup
class Among(Lookup):
    lookup_name = "among"
    prepare_rhs = False

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        array = "{" + ",".join([one.hex for one in self.rhs]) + "}"
        return f"{column} = ANY(%s::uuid[])", [*params, array]

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        array = '["' + '","'.join([one.hex for one in self.rhs]) + '"]'
        return f"{column} IN (SELECT value FROM json_each(%s))", [*params, array]
