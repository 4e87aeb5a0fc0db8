"""Which holds cover which nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from msgspec.structs import replace

from governance.models import Hold, HoldMatch
from lifecycle.catalog.filters import Filter
from lifecycle.catalog.kinds import CONTENT
from lifecycle.catalog.lineage import ancestry, descendants
from lifecycle.catalog.models import Edge, Node, NodeQuerySet
from lifecycle.catalog.scopes import Scope, ScopeKind, node_keys, nodes_in
from lifecycle.channels.models import Endpoint
from lifecycle.errors import Damaged
from lifecycle.keystore.notes import open_value
from lifecycle.people.links import with_linked
from lifecycle.people.models import Link
from lifecycle.runs.models import Schedule
from lifecycle.search.query import hits, parse_terms
from lifecycle.tenants.models import Tenant

_NOTHING = Q(pk__in=[])


def standing(tenant_id: UUID) -> QuerySet[Hold]:
    return Hold.objects.filter(tenant_id=tenant_id, released_at=None)


def filter_of(hold: Hold) -> Filter | None:
    """None if it has none that can be read. A hold with no scope then covers everything."""
    try:
        sealed = hold.sealed_filter
        return open_value(hold.tenant_id, hold.id, "filter", sealed, Filter) if sealed else None
    except Damaged:
        return None


def covering(tenant_id: UUID, node_ids: Collection[UUID]) -> dict[UUID, set[UUID]]:
    """The holds on each of these nodes that has any. Whatever destroys data asks this.

    It reads key rows as well as the catalog, so it covers what a restore dropped. A hold on a
    node is also on whatever was derived from it.
    """
    holds = list(standing(tenant_id)) if node_ids else []
    if not holds:
        return {}
    children = ancestry(node_ids)
    found = _directly(tenant_id, holds, {*node_ids, *children} if children else node_ids)
    waiting = list(found.keys() & children.keys())
    while waiting:
        source_id = waiting.pop()
        for child in children.get(source_id, ()):
            if not found[source_id] <= found[child]:
                found[child] |= found[source_id]
                waiting.append(child)
    return {node_id: found[node_id] for node_id in node_ids if node_id in found}


def _directly(
    tenant_id: UUID, holds: list[Hold], node_ids: Collection[UUID]
) -> dict[UUID, set[UUID]]:
    found: dict[UUID, set[UUID]] = defaultdict(set)
    by_scope = _by_scope(hold for hold in holds if hold.scope)
    if by_scope:
        for scopes in _places(tenant_id, node_ids, by_scope.keys()):
            for scope_id in by_scope.keys() & scopes:
                found[scopes[0]] |= by_scope[scope_id]
    for hold in holds:
        for node_id in () if hold.scope else _matched(hold, node_ids):
            found[node_id].add(hold.id)
    return found


def holds_on(tenant_id: UUID, node_ids: Collection[UUID]) -> list[UUID]:
    return sorted(set().union(*covering(tenant_id, node_ids).values()))


def holds_over(scope: Scope, tenant_id: UUID) -> list[UUID]:
    """The holds that keep a person, agent, space or tenant itself, whatever it has stored."""
    ids = {tenant_id, *scope.ids()}
    if scope.kind in (ScopeKind.AGENT, ScopeKind.SPACE):
        # Its schedules, runs and endpoints would go with it, and are both an agent's and a space's.
        for model in (Schedule, Endpoint):
            ids.update(
                *model.objects.filter(**{scope.kind: scope.id}).values_list("agent", "space")
            )
    return [
        hold.id
        for hold in standing(tenant_id)
        if scope.kind is ScopeKind.TENANT or not ids.isdisjoint(named_by(hold))
    ]


def named_by(hold: Hold) -> list[UUID]:
    """What it is on, or what its filter names: were that to end, later arrivals would escape."""
    chosen = filter_of(hold)
    return [scope.id for scope in chosen.scopes()] if chosen else [hold.scope_id]


def held(tenant_id: UUID, within: NodeQuerySet | None = None) -> Q:
    """A filter that narrows lists and plans to held nodes. `covering` has the last word.

    Words are looked for only `within` the nodes that the filter will be used on.
    """
    return _any_of(tenant_id, standing(tenant_id), within)


def covered_by(hold: Hold) -> NodeQuerySet:
    """The nodes that a hold covers, hidden ones too."""
    nodes = Node.objects.filter(tenant_id=hold.tenant_id).content().stored()
    return nodes.filter(_any_of(hold.tenant_id, [hold], None))


def _any_of(tenant_id: UUID, holds: Iterable[Hold], within: NodeQuerySet | None) -> Q:
    covered, by_kind = _NOTHING, defaultdict(list)
    for hold in holds:
        if hold.scope:
            by_kind[hold.scope.kind].append(hold.scope_id)
        else:
            covered |= _query(hold, filter_of(hold), within)
    for kind, ids in by_kind.items():
        covered |= _of_people(tenant_id, ids) if kind is ScopeKind.PERSON else nodes_in(kind, ids)
    edges = Edge.objects.filter(tenant_id=tenant_id)
    sources = Node.objects.filter(covered, pk__in=edges.values("source_id"))
    derived = descendants(list(sources.values_list("id", flat=True)))
    return covered | Q(id__among=derived) if derived else covered


def _of_people(tenant_id: UUID, person_ids: Collection[UUID]) -> Q:
    """A restore can drop a person's part in a node, but not their key."""
    keys = node_keys(tenant_id).filter(person_id__among=with_linked(person_ids))
    return Q(id__among=list(keys.values_list("subject_id", flat=True)))


def _query(hold: Hold, chosen: Filter | None, within: NodeQuerySet | None) -> Q:
    if chosen is None:
        return Q(tenant_id=hold.tenant_id)
    if Tenant.objects.filter(pk=hold.tenant_id, expiry_paused_at__isnull=False).exists():
        # A restore may have dropped the messages that matched. A steward has yet to accept that.
        chosen = replace(chosen, words=None, since=None)
    listed = replace(chosen, person=None, until=None).in_catalog(CONTENT)
    if chosen.until:
        listed &= Q(created_at__lt=chosen.until) | Q(imported=True)
    if chosen.person:
        listed &= _of_people(hold.tenant_id, [chosen.person])
    if chosen.words is None:
        return listed
    known = Q(pk__in=HoldMatch.objects.filter(hold_id=hold.id).values("match_id"))
    nodes = Node.objects.all() if within is None else within
    unsure = nodes.filter(listed, ~known, tenant_id=hold.tenant_id).stored()
    found = list(hits(hold.tenant_id, unsure, parse_terms(chosen.words), hidden_too=True))
    HoldMatch.objects.bulk_create(
        (
            HoldMatch(tenant_id=hold.tenant_id, hold_id=hold.id, match_id=hit.node_id)
            for hit in found
            if not hit.damaged
        ),
        ignore_conflicts=True,
    )
    return known | Q(id__among=[hit.node_id for hit in found if hit.damaged])


def _matched(hold: Hold, node_ids: Collection[UUID]) -> set[UUID]:
    """A query hold's matches, and what it can't rule out because only its keys are left."""
    chosen, nodes = filter_of(hold), Node.objects.filter(id__among=node_ids)
    matched = set(nodes.filter(_query(hold, chosen, nodes)).values_list("id", flat=True))
    dropped = set(node_ids).difference(nodes.values_list("id", flat=True))
    keys = node_keys(hold.tenant_id).filter(subject_id__among=dropped)
    for scope in chosen.scopes() if chosen else ():
        keys &= scope.keys(hold.tenant_id)
    return matched.union(keys.values_list("subject_id", flat=True))


def _by_scope(holds: Iterable[Hold]) -> dict[UUID, set[UUID]]:
    """The holds on each id. One on a person is on all of their linked identities."""
    by_scope = defaultdict(set)
    for hold in holds:
        by_scope[hold.scope_id].add(hold.id)
    links = list(Link.objects.filter(person_id__among=with_linked(by_scope))) if by_scope else []
    for link in links:
        by_scope[link.main_id] |= by_scope[link.person_id]
    for link in links:
        by_scope[link.person_id] = by_scope[link.main_id]
    return by_scope


def _places(
    tenant_id: UUID, node_ids: Collection[UUID], scope_ids: Collection[UUID]
) -> list[tuple[Any, ...]]:
    """Each node's id followed by ids of what it is under, where any of those is a held scope."""
    if tenant_id in scope_ids:
        own = [(node_id, tenant_id) for node_id in node_ids]
    else:
        own = [(node_id, node_id) for node_id in node_ids if node_id in scope_ids]
    placed = Q(space_id__among=scope_ids) | Q(agent_id__among=scope_ids)
    nodes = Node.objects.filter(placed, id__among=node_ids)
    keys = node_keys(tenant_id).filter(
        placed | Q(person_id__among=scope_ids), subject_id__among=node_ids
    )
    return [
        *own,
        *nodes.values_list("id", "space_id", "agent_id"),
        *keys.values_list("subject_id", "space_id", "agent_id", "person_id"),
    ]
