"""What is stored where, and how that has grown."""

from datetime import UTC, date, datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Q, Sum
from django.db.models.functions import TruncDate

from governance.models import UsageSnapshot
from governance.quotas import index_bytes
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import KINDS, Kind
from lifecycle.catalog.listing import within
from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.keystore.grants import object_bytes


class Share(NamedTuple):
    data_class: str
    kind: str
    space: str | None
    agent: str | None
    nodes: int
    bytes: int


class Day(NamedTuple):
    day: date
    nodes: int
    bytes: int


class Storage(NamedTuple):
    shares: list[Share]
    largest: NodeQuerySet
    growth: list[Day]
    search_index_bytes: int
    # What objects would take with a copy for each user, and what they do take.
    object_bytes_granted: int
    object_bytes_stored: int

    @property
    def dedupe_ratio(self) -> float | None:
        stored = self.object_bytes_stored
        return self.object_bytes_granted / stored if stored else None


def storage(
    scope: Scope | None = None, active_since: datetime | None = None, *, actor: Actor
) -> Storage:
    """The index and the objects are always the whole tenant's."""
    tenant = Scope(ScopeKind.TENANT, actor.tenant_id)
    return Storage(
        shares(scope, active_since, actor=actor),
        largest(actor=actor, among=within(scope, active_since)),
        growth(scope, actor=actor),
        index_bytes(tenant),
        *object_bytes(actor.tenant_id),
    )


def shares(
    scope: Scope | None = None, active_since: datetime | None = None, *, actor: Actor
) -> list[Share]:
    """Encrypted bytes by kind, space and agent, largest first."""
    actor.require(Permission.OVERSEE)
    nodes = _stored(actor.tenant_id).filter(within(scope, active_since))
    places = nodes.values_list("kind", "space__name", "agent__name")
    totals = places.annotate(Count("id"), total=Sum("size")).order_by("-total")
    return [
        Share(KINDS[kind].data_class, kind, space, agent, number, int(size))
        for kind, space, agent, number, size in totals
    ]


def largest(limit: int = 10, *, among: Q, actor: Actor) -> NodeQuerySet:
    actor.require(Permission.OVERSEE)
    nodes = _stored(actor.tenant_id).filter(among).content().with_status()
    return nodes.select_related("space", "agent").order_by("-size", "id")[:limit]


def growth(scope: Scope | None = None, since: datetime | None = None, *, actor: Actor) -> list[Day]:
    """One figure for each day that the reconciler measured. A person or conversation has none."""
    actor.require(Permission.OVERSEE)
    if scope and (scope.kind.is_node or scope.kind is ScopeKind.PERSON):
        return []
    own = Q(**{f"{scope.kind}_id": scope.id}) if scope else None
    snapshots = UsageSnapshot.objects.filter(tenant_id=actor.tenant_id)
    snapshots = snapshots.filter(created_at__gte=since) if since else snapshots
    days = snapshots.values_list(TruncDate("created_at", tzinfo=UTC))
    totals = days.annotate(a=Sum("nodes", filter=own), b=Sum("size", filter=own))
    return sorted(Day(day, int(nodes or 0), int(size or 0)) for day, nodes, size in totals)


def has_snapshot(tenant_id: UUID, now: datetime) -> bool:
    midnight = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return UsageSnapshot.objects.filter(tenant_id=tenant_id, created_at__gte=midnight).exists()


def take_snapshot(tenant_id: UUID, now: datetime) -> None:
    places = _stored(tenant_id).values_list("kind", "space_id", "agent_id")
    rows = list(places.annotate(Count("id"), Sum("size"))) or [
        (Kind.CONVERSATION, None, None, 0, 0)
    ]
    UsageSnapshot.objects.bulk_create(
        UsageSnapshot(
            tenant_id=tenant_id,
            created_at=now,
            kind=kind,
            space_id=space_id,
            agent_id=agent_id,
            nodes=nodes,
            size=size,
        )
        for kind, space_id, agent_id, nodes, size in rows
    )


def _stored(tenant_id: UUID) -> NodeQuerySet:
    return Node.objects.filter(tenant_id=tenant_id).keyed().stored()
