"""What policy may act on now, and what a minimum keep protects."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, F, Func, Max, OuterRef, Q, QuerySet

from governance.coverage import covering
from governance.retention.rules import RuleClass, class_of_kind
from governance.retention.tree import load_tree
from lifecycle import clock
from lifecycle.catalog.kinds import ATTACHED, Kind
from lifecycle.catalog.models import (
    Edge,
    Lost,
    Node,
    NodeQuerySet,
    OnExpiry,
    Participant,
    Piece,
    PieceQuerySet,
    days_after,
)

_KINDS = [class_of_kind(kind) for kind in Kind] + [RuleClass.DOCUMENT_HISTORY]


def due_nodes(tenant_id: UUID, action: OnExpiry, now: datetime) -> NodeQuerySet:
    """Holds aside. An erasure that has one already is left to finish."""
    due = Node.objects.filter(tenant_id=tenant_id, on_expiry=action, due_at__lte=now)
    return due.filter(erasure_id=None)


def due_pieces(tenant_id: UUID, now: datetime) -> PieceQuerySet:
    """Old versions, pruned checkpoints, temporary files, and what has outlived its sources.

    A version stays while something is derived from it, since erasure reaches that through it.
    """
    due = Piece.objects.filter(tenant_id=tenant_id, due_at__lte=now)
    is_source = Edge.objects.filter(source=OuterRef("node"), source_key_id=OuterRef("key_id"))
    kept = retained_or_attached(Node.objects.filter(pk=OuterRef("node")))
    return due.filter(Q(lost=Lost.ALL) | ~Exists(is_source), ~Exists(kept), node__erasure_id=None)


def due_copies(tenant_id: UUID, now: datetime) -> QuerySet[Participant]:
    """What threads copied from a source that was erased while they had to be kept."""
    kept = retained(Node.objects.filter(pk=OuterRef("node")))
    due = Participant.objects.filter(tenant_id=tenant_id, due_at__lte=now)
    return due.filter(~Exists(kept), node__erasure_id=None)


def waiting_pieces(tenant_id: UUID, now: datetime) -> PieceQuerySet:
    """The due pieces that no erasure has yet."""
    own = Participant.objects.filter(node=OuterRef("node"), key_id=OuterRef("key_id"))
    return due_pieces(tenant_id, now).filter(Exists(own.filter(erasure_id=None)))


def postpone_attachments(tenant_id: UUID, node_ids: Collection[UUID]) -> None:
    """What is attached is part of its conversation's record, so it waits for that minimum keep."""
    for file in Node.objects.filter(id__among=node_ids, kind__in=ATTACHED):
        one = Node.objects.filter(pk=file.id)
        if until := retained_until(tenant_id, one):
            one.update(due_at=until)


def due_and_free(tenant_id: UUID, action: OnExpiry, node_ids: Collection[UUID]) -> list[UUID]:
    """Those of a plan's nodes that are still due, and that no hold covers."""
    due = due_nodes(tenant_id, action, clock.now()).filter(id__among=node_ids)
    listed = set(due.values_list("id", flat=True))
    return sorted(listed - covering(tenant_id, listed).keys())


def retained(nodes: NodeQuerySet) -> NodeQuerySet:
    """Those whose minimum keep hasn't ended."""
    kept = nodes.filter(retain_days__isnull=False)
    return kept.alias(ends=_end_of_keep()).filter(ends__gt=clock.now())


def retained_or_attached(nodes: NodeQuerySet) -> NodeQuerySet:
    """With what is attached to conversations whose minimum keep hasn't ended."""
    edges = Edge.objects.filter(source__in=retained(Node.objects.conversations().stored()))
    attached = Q(Exists(edges.filter(node=OuterRef("pk"))), kind__in=ATTACHED)
    return nodes.alias(ends=_end_of_keep()).filter(Q(ends__gt=clock.now()) | attached)


def retained_until(tenant_id: UUID, nodes: NodeQuerySet) -> datetime | None:
    """When the last of their minimum keeps ends, or of their conversations' if attached."""
    rules = load_tree(tenant_id).rules.values()
    if not any(one[kind].retain_for for one in rules for kind in _KINDS if kind in one):
        return None
    last: datetime | None = retained(nodes).aggregate(last=Max(_end_of_keep()))["last"]
    edges = Edge.objects.filter(node__in=nodes.filter(kind__in=ATTACHED))
    above = Node.objects.filter(pk__in=edges.values("source_id")).conversations().stored()
    ends = (last, retained(above).aggregate(last=Max(_end_of_keep()))["last"])
    return max(filter(None, ends), default=None)


def _end_of_keep() -> Func:
    return days_after(F("last_activity"), F("retain_days"))
