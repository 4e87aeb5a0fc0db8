"""Lists and totals over the catalog. They hold no content."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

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
from lifecycle.catalog.scopes import Scope


class Usage(NamedTuple):
    data_class: str
    kind: str
    state: str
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
        return nodes.filter(needed_for(status), status=status)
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
    nodes = Node.objects.visible_to(actor).stored().filter(within(scope, active_since))
    totals = nodes.values_list("kind", "state").annotate(Count("id"), Sum("length"), Sum("size"))
    return [
        Usage(KINDS[kind].data_class, kind, state, count, int(entries), int(size))
        for kind, state, count, entries, size in totals.order_by("kind", "state")
    ]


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
