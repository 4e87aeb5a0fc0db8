"""What is stored where, and how that has grown."""

from datetime import UTC, date, datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, Sum
from django.db.models.functions import TruncDate

from governance.models import UsageSnapshot
from governance.quotas import index_bytes
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import KINDS, Kind
from lifecycle.catalog.listing import Total, totals, within
from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.catalog.tallies import Tallied
from lifecycle.keystore.grants import object_bytes
from lifecycle.pieces.hot import CacheUse, cache_use
from lifecycle.tenants.models import Agent, Space

_LARGEST = 10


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
    cache: CacheUse | None

    @property
    def dedupe_ratio(self) -> float | None:
        stored = self.object_bytes_stored
        return self.object_bytes_granted / stored if stored else None


def storage(
    scope: Scope | None = None, active_since: datetime | None = None, *, actor: Actor
) -> Storage:
    """The index, the objects and the cache are always the whole tenant's."""
    return Storage(
        shares(scope, active_since, actor=actor),
        largest(actor=actor, among=within(scope, active_since)),
        growth(scope, actor=actor),
        *overheads(actor.tenant_id),
        cache_use(actor.tenant_id),
    )


@Tallied
def overheads(tenant_id: UUID) -> tuple[int, int, int]:
    return index_bytes(Scope(ScopeKind.TENANT, tenant_id)), *object_bytes(tenant_id)


def shares(
    scope: Scope | None = None, active_since: datetime | None = None, *, actor: Actor
) -> list[Share]:
    """Encrypted bytes by kind, space and agent, largest first."""
    actor.require(Permission.OVERSEE)
    names: dict[UUID | None, str] = {
        pk: name
        for model in (Space, Agent)
        for pk, name in model.objects.filter(tenant_id=actor.tenant_id).values_list("id", "name")
    }
    found = [
        Share(KINDS[kind].data_class, kind, names.get(space_id), names.get(agent_id), *figures)
        for (kind, space_id, agent_id), figures in _by_place(
            totals(actor.tenant_id, scope, active_since)
        ).items()
    ]
    return sorted(found, key=lambda one: -one.bytes)


def largest(*, among: Q, actor: Actor) -> NodeQuerySet:
    actor.require(Permission.OVERSEE)
    ids = _largest(actor.tenant_id, among) if among else largest_ids(actor.tenant_id)
    nodes = _stored(actor.tenant_id).filter(id__among=ids).with_status()
    return nodes.select_related("space", "agent").order_by("-size", "id")


@Tallied
def largest_ids(tenant_id: UUID) -> list[UUID]:
    return _largest(tenant_id, Q())


def _largest(tenant_id: UUID, among: Q) -> list[UUID]:
    nodes = _stored(tenant_id).filter(among).content().order_by("-size", "id")
    return list(nodes.values_list("id", flat=True)[:_LARGEST])


def _by_place(rows: list[Total]) -> dict[tuple[str, UUID | None, UUID | None], tuple[int, int]]:
    """The nodes and bytes of each kind, space and agent."""
    found: dict[tuple[str, UUID | None, UUID | None], tuple[int, int]] = {}
    for one in rows:
        nodes, size = found.get(place := (one.kind, one.space_id, one.agent_id), (0, 0))
        found[place] = nodes + one.nodes, size + one.bytes
    return found


def growth(scope: Scope | None = None, since: datetime | None = None, *, actor: Actor) -> list[Day]:
    """One figure for each day that the reconciler measured. A person or conversation has none."""
    actor.require(Permission.OVERSEE)
    if scope and (scope.kind.is_node or scope.kind is ScopeKind.PERSON):
        return []
    own = Q(**{f"{scope.kind}_id": scope.id}) if scope else None
    snapshots = UsageSnapshot.objects.filter(tenant_id=actor.tenant_id)
    snapshots = snapshots.filter(created_at__gte=since) if since else snapshots
    days = snapshots.values_list(TruncDate("created_at", tzinfo=UTC))
    sums = days.annotate(a=Sum("nodes", filter=own), b=Sum("size", filter=own))
    return sorted(Day(day, int(nodes or 0), int(size or 0)) for day, nodes, size in sums)


def has_snapshot(tenant_id: UUID, now: datetime) -> bool:
    midnight = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return UsageSnapshot.objects.filter(tenant_id=tenant_id, created_at__gte=midnight).exists()


def take_snapshot(tenant_id: UUID, now: datetime) -> None:
    rows = _by_place(totals(tenant_id)) or {(Kind.CONVERSATION, None, None): (0, 0)}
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
        for (kind, space_id, agent_id), (nodes, size) in rows.items()
    )


def _stored(tenant_id: UUID) -> NodeQuerySet:
    return Node.objects.filter(tenant_id=tenant_id).keyed().stored()
