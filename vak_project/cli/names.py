"""Scopes and filters, as a person would name them."""

from governance.people import get_profile
from lifecycle.access.actor import Permission
from lifecycle.catalog.filters import Filter
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.errors import Gone, NotFound
from lifecycle.tenants.models import Agent, Space, Tenant
from vak_project.cli.calls import Call

_NAMED: dict[ScopeKind, type[Agent | Space | Tenant]] = {
    ScopeKind.AGENT: Agent,
    ScopeKind.SPACE: Space,
    ScopeKind.TENANT: Tenant,
}


def name_of(what: Scope | Filter, call: Call) -> str:
    if isinstance(what, Filter):
        fields = what.as_json() | {one.kind: _name(one, call) for one in what.scopes()}
        return " ".join(f"{name}={value}" for name, value in fields.items())
    return str(what) if what.kind.is_node else f"{what.kind}:{_name(what, call)}"


def _name(scope: Scope, call: Call) -> str:
    """Its id, if it has no name that the actor may read."""
    if scope.kind in _NAMED:
        named = _NAMED[scope.kind].objects.filter(pk=scope.id).first()
        return named.name if named else str(scope.id)
    try:
        if call.actor.can(Permission.MANAGE_PEOPLE):
            return ", ".join(get_profile(scope.id, actor=call.actor).identities)
    except (Gone, NotFound):
        pass
    return str(scope.id)
