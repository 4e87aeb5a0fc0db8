"""Who uses each object. It is kept here so that no restore can forget a user."""

from collections.abc import Collection, Iterator, Mapping
from uuid import UUID

from django.db.models import Exists, Max, OuterRef, QuerySet, Sum

from lifecycle.keystore import database
from lifecycle.keystore.keys import ZEROS
from lifecycle.keystore.models import DataKey, KeyPurpose, ObjectGrant, Tombstone


def grant(tenant_id: UUID, node_id: UUID, key_id: UUID, sizes: Mapping[UUID, int]) -> None:
    """Call it inside the key store's transaction that makes the key."""
    database.insert(
        ObjectGrant,
        ("tenant_id", "node_id", "key_id", "object_id", "size"),
        [(tenant_id.hex, node_id.hex, key_id.hex, one.hex, size) for one, size in sizes.items()],
    )


def in_use(object_ids: Collection[UUID]) -> set[UUID]:
    """Those with a live grant. Only these may get another, so the rest are free to collect."""
    grants = _live().filter(object_id__among=object_ids)
    return set(grants.values_list("object_id", flat=True).distinct())


def orphaned_by(node_ids: Collection[UUID], parts: Mapping[UUID, UUID]) -> set[UUID]:
    """The objects that these erased nodes and keys used, and that nothing else does."""
    if not ObjectGrant.objects.exists():
        return set()
    grants = ObjectGrant.objects.filter(node_id__among=[*node_ids, *parts.values()])
    used = set(grants.values_list("object_id", flat=True))
    return used - in_use(used)


def object_bytes(tenant_id: UUID) -> tuple[int, int]:
    """What the tenant's objects would take with a copy for each user, and what they do take."""
    grants = _live().filter(tenant_id=tenant_id)
    each = grants.values("object_id").annotate(once=Max("size"), copies=Sum("size"))
    totals = each.aggregate(Sum("copies"), Sum("once"))
    return int(totals["copies__sum"] or 0), int(totals["once__sum"] or 0)


def every_file() -> QuerySet[ObjectGrant, tuple[UUID, UUID]]:
    """The tenant and id of each object in use. A pack of segments has no size, and is left out."""
    tenants = Tombstone.objects.filter(pk=OuterRef("tenant_id"))
    return _live().filter(~Exists(tenants), size__gt=0).values_list("tenant_id", "object_id")


def every_object() -> Iterator[tuple[UUID, UUID]]:
    """The tenant and id of each file, pack and export bundle that a live key opens."""
    ended = Exists(Tombstone.objects.filter(pk=OuterRef("tenant_id")))
    bundles = DataKey.objects.filter(purpose=KeyPurpose.EXPORT).exclude(wrapped=ZEROS)
    yield from _live().exclude(ended).values_list("tenant_id", "object_id").distinct()
    yield from bundles.values_list("tenant_id", "subject_id")


def _live() -> QuerySet[ObjectGrant]:
    return ObjectGrant.objects.exclude(Exists(Tombstone.objects.filter(pk=OuterRef("key_id"))))
