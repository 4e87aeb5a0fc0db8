"""What policy may act on now, and what a minimum keep protects."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db.models import F, Func, Max

from governance.coverage import covering
from governance.retention.rules import RuleClass
from governance.retention.tree import load_tree
from lifecycle import clock
from lifecycle.catalog.models import Kind, Node, NodeQuerySet, OnExpiry, days_after

_KINDS = [RuleClass(kind) for kind in Kind]


def due_nodes(tenant_id: UUID, action: OnExpiry, now: datetime) -> NodeQuerySet:
    """Holds aside. An erasure that has one already is left to finish."""
    due = Node.objects.filter(tenant_id=tenant_id, on_expiry=action, due_at__lte=now)
    return due.filter(erasure_id=None)


def due_and_free(tenant_id: UUID, action: OnExpiry, node_ids: Collection[UUID]) -> list[UUID]:
    """Those of a plan's nodes that are still due, and that no hold covers."""
    due = due_nodes(tenant_id, action, clock.now()).filter(id__among=node_ids)
    listed = set(due.values_list("id", flat=True))
    return sorted(listed - covering(tenant_id, listed).keys())


def retained(nodes: NodeQuerySet) -> NodeQuerySet:
    """Those whose minimum keep hasn't ended."""
    kept = nodes.filter(retain_days__isnull=False)
    return kept.alias(ends=_end_of_keep()).filter(ends__gt=clock.now())


def retained_until(tenant_id: UUID, nodes: NodeQuerySet) -> datetime | None:
    """When the last of their minimum keeps ends, if that is still to come."""
    rules = load_tree(tenant_id).rules.values()
    if not any(one[kind].retain_for for one in rules for kind in _KINDS if kind in one):
        return None
    last: datetime | None = retained(nodes).aggregate(last=Max(_end_of_keep()))["last"]
    return last


def _end_of_keep() -> Func:
    return days_after(F("last_activity"), F("retain_days"))
