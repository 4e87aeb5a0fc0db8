"""Lists and totals over the catalog. They hold no content."""

from collections.abc import Collection
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, Sum

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import KINDS, Kind
from lifecycle.catalog.models import (
    Edge,
    Node,
    NodeQuerySet,
    Participant,
    Piece,
    State,
    Status,
    needed_for,
)
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.catalog.tallies import Tallied

_PLACES = (ScopeKind.TENANT, ScopeKind.SPACE, ScopeKind.AGENT)
_SORT = attrgetter("kind", "state")


class Usage(NamedTuple):
    data_class: str
    kind: str
    state: str
    nodes: int
    entries: int
    bytes: int


class Total(NamedTuple):
    kind: str
    state: str
    space_id: UUID | None
    agent_id: UUID | None
    nodes: int
    entries: int
    bytes: int


def all_nodes(kinds: Collection[str] = (Kind.CONVERSATION,), *, actor: Actor) -> NodeQuerySet:
    """Those that the actor may see, in any state, newest activity first."""
    nodes = Node.objects.visible_to(actor).filter(kind__in=kinds).with_status()
    return nodes.select_related("space", "agent").order_by("-last_activity", "-id")


def list_nodes(
    kinds: Collection[str] = (Kind.CONVERSATION,),
    *,
    actor: Actor,
    status: Status | None = None,
    scope: Scope | None = None,
) -> NodeQuerySet:
    """Newest activity first. Without a status: what is neither archived, hidden nor gone."""
    nodes = all_nodes(kinds, actor=actor)
    if scope:
        nodes = nodes.filter(scope.nodes())
    if status:
        return nodes.filter(needed_for(status), Q(status=status))
    return nodes.readable().exclude(kind=Kind.CONVERSATION, state=State.ARCHIVED)


def after(nodes: NodeQuerySet, last: Node) -> NodeQuerySet:
    """What follows `last` in the order of `list_nodes`."""
    older = nodes.filter(last_activity__lte=last.last_activity)
    return older.exclude(last_activity=last.last_activity, id__gte=last.id)


def within(scope: Scope | None, active_since: datetime | None) -> Q:
    """A filter for the nodes of a scope whose last activity was at that time or later."""
    recent = Q(last_activity__gte=active_since) if active_since else Q()
    return recent & scope.nodes() if scope else recent


def usage(
    *, actor: Actor, scope: Scope | None = None, active_since: datetime | None = None
) -> list[Usage]:
    """Encrypted bytes as stored, by kind and state. The search index is not counted."""
    actor.require(Permission.OVERSEE)
    rows = sorted(totals(actor.tenant_id, scope, active_since), key=_SORT)
    return [
        Usage(
            KINDS[kind].data_class,
            kind,
            state,
            *map(sum, zip(*(one[-3:] for one in alike), strict=True)),
        )
        for (kind, state), alike in groupby(rows, _SORT)
    ]


def totals(
    tenant_id: UUID, scope: Scope | None = None, active_since: datetime | None = None
) -> list[Total]:
    """What is stored, by kind, state and place."""
    is_place = scope is None or scope.kind in _PLACES
    if is_place and not active_since and (stored := tenant_totals.stored(tenant_id)) is not None:
        wanted = scope.id if scope else tenant_id
        return [one for one in stored if wanted in (tenant_id, one.space_id, one.agent_id)]
    nodes = Node.objects.filter(within(scope, active_since), tenant_id=tenant_id).keyed().stored()
    places = nodes.values_list("kind", "state", "space_id", "agent_id")
    return [
        Total(kind, state, space_id, agent_id, count, int(entries), int(size))
        for kind, state, space_id, agent_id, count, entries, size in places.annotate(
            Count("id"), Sum("length"), Sum("size")
        )
    ]


@Tallied
def tenant_totals(tenant_id: UUID) -> list[Total]:
    return totals(tenant_id)


def unattributed(*, actor: Actor) -> NodeQuerySet:
    """Conversations with turns that name no person, which no person's request can reach."""
    parts = Participant.objects.filter(tenant_id=actor.tenant_id, person=None)
    nodes = Node.objects.visible_to(actor).conversations().stored()
    return nodes.filter(pk__in=parts.values("node_id"))


def unattributed_others(*, actor: Actor) -> NodeQuerySet:
    """Memories, documents, files and artifacts that name neither a person nor a source."""
    sourced = Edge.objects.filter(node=OuterRef("node"), key_id=OuterRef("key_id"))
    pieces = Piece.objects.filter(~Exists(sourced), tenant_id=actor.tenant_id, person_id=None)
    nodes = Node.objects.visible_to(actor).stored().exclude(kind=Kind.CHECKPOINT)
    return nodes.filter(pk__in=pieces.values("node_id"))
