"""Which holds cover which nodes."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.models import Hold
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import ScopeKind, node_keys, nodes_in

_AT_ONCE = 1000


def standing(tenant_id: UUID) -> QuerySet[Hold]:
    return Hold.objects.filter(tenant_id=tenant_id, released_at=None)


def covering(tenant_id: UUID, node_ids: Collection[UUID]) -> dict[UUID, set[UUID]]:
    """The holds on each of these nodes that has any. Whatever destroys data asks this.

    It reads key rows as well as the catalog, so it covers what a restore dropped. A hold of a
    kind that this version can't evaluate covers everything.
    """
    by_scope = defaultdict(set)
    for hold_id, kind, scope_id in standing(tenant_id).values_list("id", "scope_kind", "scope_id"):
        by_scope[scope_id if kind in ScopeKind.values else tenant_id].add(hold_id)
    found: dict[UUID, set[UUID]] = defaultdict(set)
    ids = list(node_ids) if by_scope else []
    for start in range(0, len(ids), _AT_ONCE):
        chunk = ids[start : start + _AT_ONCE]
        keyed = node_keys(tenant_id).filter(subject_id__in=chunk)
        places: list[tuple[Any, ...]] = [
            *((node_id, tenant_id) for node_id in chunk),
            *Node.objects.filter(pk__in=chunk).values_list("id", "space_id", "agent_id"),
            *keyed.values_list("subject_id", "space_id", "agent_id", "person_id"),
        ]
        for scopes in places:
            for scope_id in by_scope.keys() & scopes:
                found[scopes[0]] |= by_scope[scope_id]
    return dict(found)


def holds_on(tenant_id: UUID, node_ids: Collection[UUID]) -> list[UUID]:
    return sorted(set().union(*covering(tenant_id, node_ids).values()))


def held(tenant_id: UUID) -> Q:
    """A filter that narrows lists and plans to held nodes. `covering` has the last word."""
    covered = Q(pk__in=[])
    for kind in set(standing(tenant_id).values_list("scope_kind", flat=True)):
        ids = standing(tenant_id).filter(scope_kind=kind).values_list("scope_id", flat=True)
        if kind not in ScopeKind.values:
            return Q(tenant_id=tenant_id)
        if kind == ScopeKind.PERSON:  # A restore can drop a person's part, but not their key.
            keys = node_keys(tenant_id).filter(person_id__in=list(ids))
            covered |= Q(pk__in=list(keys.values_list("subject_id", flat=True)))
        else:
            covered |= nodes_in(ScopeKind(kind), ids)
    return covered
