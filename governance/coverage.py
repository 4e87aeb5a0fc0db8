"""Which holds cover which nodes."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.models import Hold
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import ScopeKind, node_keys, nodes_in


def standing(tenant_id: UUID) -> QuerySet[Hold]:
    return Hold.objects.filter(tenant_id=tenant_id, released_at=None)


def holds_on(tenant_id: UUID, node_ids: Collection[UUID]) -> list[UUID]:
    """The holds that cover any of these nodes. This is the check that destruction relies on.

    It reads key rows as well as the catalog, so it covers what a restore dropped. A hold of a
    kind that this version can't evaluate covers everything.
    """
    if not node_ids or not standing(tenant_id).exists():
        return []
    listed = Node.objects.filter(pk__in=node_ids).values_list("space_id", "agent_id")
    keyed = node_keys(tenant_id).filter(subject_id__in=node_ids)
    scopes: set[UUID | None] = {tenant_id, *node_ids}
    scopes.update(*listed, *keyed.values_list("space_id", "agent_id", "person_id"))
    covers = Q(scope_id__in=scopes - {None}) | ~Q(scope_kind__in=ScopeKind.values)
    return list(standing(tenant_id).filter(covers).order_by("id").values_list("id", flat=True))


def held(tenant_id: UUID) -> Q:
    """A filter for the catalog's held nodes, for lists and plans."""
    covered = Q(pk__in=[])
    for kind in set(standing(tenant_id).values_list("scope_kind", flat=True)):
        if kind not in ScopeKind.values:
            return Q(tenant_id=tenant_id)
        ids = standing(tenant_id).filter(scope_kind=kind).values_list("scope_id", flat=True)
        covered |= nodes_in(ScopeKind(kind), ids)
    return covered
