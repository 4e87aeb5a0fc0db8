"""Lists and totals over the catalog. They hold no content."""

from typing import NamedTuple

from django.db.models import Count, Q, Sum

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import (
    DATA_CLASS_OF_KIND,
    Kind,
    Node,
    NodeQuerySet,
    Participant,
    State,
    Status,
)
from lifecycle.catalog.scopes import Scope


class Usage(NamedTuple):
    data_class: str
    kind: str
    state: str
    nodes: int
    entries: int
    bytes: int


def all_nodes(*, actor: Actor) -> NodeQuerySet:
    """The conversations that the actor may see, in any state, newest activity first."""
    nodes = Node.objects.visible_to(actor).conversations().with_status()
    return nodes.select_related("space", "agent").order_by("-last_activity", "-id")


def list_nodes(
    *, actor: Actor, status: Status | None = None, scope: Scope | None = None
) -> NodeQuerySet:
    """Newest activity first. Without a status: what is neither archived, hidden nor gone."""
    nodes = all_nodes(actor=actor)
    if scope:
        nodes = nodes.filter(scope.nodes())
    wanted = Q(status=status) if status else Q(state=State.ACTIVE, erasure_id=None)
    return nodes.filter(wanted)


def after(nodes: NodeQuerySet, last: Node) -> NodeQuerySet:
    """What follows `last` in the order of `list_nodes`."""
    older = nodes.filter(last_activity__lte=last.last_activity)
    return older.exclude(last_activity=last.last_activity, id__gte=last.id)


def usage(*, actor: Actor, scope: Scope | None = None) -> list[Usage]:
    """Encrypted bytes as stored, by kind and state. The search index is not counted."""
    actor.require(Permission.OVERSEE)
    nodes = Node.objects.visible_to(actor).stored().filter(scope.nodes() if scope else Q())
    totals = nodes.values_list("kind", "state").annotate(Count("id"), Sum("length"), Sum("size"))
    return [
        Usage(DATA_CLASS_OF_KIND[Kind(kind)], kind, state, count, int(entries), int(size))
        for kind, state, count, entries, size in totals.order_by("kind", "state")
    ]


def unattributed(*, actor: Actor) -> NodeQuerySet:
    """Nodes with content that names no person, which no person's request can therefore reach."""
    parts = Participant.objects.filter(tenant_id=actor.tenant_id, person=None)
    return Node.objects.visible_to(actor).stored().filter(pk__in=parts.values("node_id"))
