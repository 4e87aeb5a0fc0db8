"""What falls due in the coming weeks, as things stand or as a change would leave them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, F, Q, Value

from governance.coverage import held
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import CONTENT, Kind
from lifecycle.catalog.listing import all_nodes
from lifecycle.catalog.models import Node, NodeQuerySet, OnExpiry, State, days_after
from lifecycle.catalog.scopes import Scope

HORIZONS = (7, 30, 90)
_AS_STORED = {name: F(name) for name in ("expire_days", "on_expiry", "due_at")}


class Horizon(NamedTuple):
    """How many nodes fall due within so many days, if nobody writes in them again."""

    days: int
    erase: int
    archive: int
    review: int
    # Due as well, but a hold keeps them.
    held: int


class Outlook(NamedTuple):
    horizons: list[Horizon]
    # Conversations that are kept whole because they are still in use, although their first
    # messages are older than their label allows.
    active_with_older_messages: int
    # Those that a change makes end sooner than they would now.
    sooner: int


def outlook(scope: Scope | None = None, *, actor: Actor) -> Outlook:
    actor.require(Permission.OVERSEE)
    nodes = Node.objects.filter(scope.nodes() if scope else Q(), tenant_id=actor.tenant_id)
    return foresee(actor.tenant_id, [(nodes.filter(due_at__isnull=False), _AS_STORED)], clock.now())


def falling_due(days: int, fate: str, *, actor: Actor) -> NodeQuerySet:
    """The nodes behind one figure of a horizon. `fate` is what happens at expiry, or "held"."""
    actor.require(Permission.OVERSEE)
    due = all_nodes(CONTENT, actor=actor).filter(due_at__lte=clock.now() + timedelta(days))
    kept = held(actor.tenant_id, due)
    return due.filter(kept if fate == "held" else Q(on_expiry=fate) & ~kept).order_by(
        "due_at", "id"
    )


def foresee(
    tenant_id: UUID, parts: Iterable[tuple[NodeQuerySet, Mapping[str, Any]]], now: datetime
) -> Outlook:
    """Each part is some nodes, and the retention columns that they would have."""
    totals: Counter[str] = Counter()
    for nodes, columns in parts:
        would = nodes.content().annotate(**{f"new_{name}": columns[name] for name in _AS_STORED})
        soon = would.filter(Q(new_due_at__lte=now + timedelta(max(HORIZONS))))
        for name, rows in (("all", would), ("held", soon.filter(held(tenant_id, soon)))):
            counts = rows.aggregate(**_counts(now))
            totals.update({f"{name} {what}": number for what, number in counts.items()})

    def horizon(days: int) -> Horizon:
        kept = [totals[f"held {action}_{days}"] for action in OnExpiry]
        due = [totals[f"all {action}_{days}"] for action in OnExpiry]
        erase, archive, review = (a - b for a, b in zip(due, kept, strict=True))
        return Horizon(days, erase, archive, review, sum(kept))

    return Outlook([*map(horizon, HORIZONS)], totals["all older"], totals["all sooner"])


def _counts(now: datetime) -> dict[str, Count]:
    cutoff = days_after(Value(now), -F("new_expire_days"))
    harsher = Q(new_on_expiry=OnExpiry.ERASE) & ~Q(on_expiry=OnExpiry.ERASE)
    filters = {
        "older": Q(kind=Kind.CONVERSATION, created_at__lte=cutoff, last_activity__gt=cutoff)
        & ~Q(state=State.TRASHED),
        "sooner": Q(new_due_at__isnull=False)
        & (Q(due_at=None) | Q(new_due_at__lt=F("due_at")) | harsher),
        **{
            f"{action}_{days}": Q(new_on_expiry=action.value, new_due_at__lte=now + timedelta(days))
            for action in OnExpiry
            for days in HORIZONS
        },
    }
    return {name: Count("id", filter=condition) for name, condition in filters.items()}
