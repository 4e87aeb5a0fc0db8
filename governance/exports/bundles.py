"""A bundle's node in the catalog."""

from uuid import UUID

from lifecycle import clock, hooks
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, Place
from lifecycle.keystore.keys import all_live_keys
from lifecycle.keystore.models import KeyPurpose


def add_bundle(tenant_id: UUID, bundle_id: UUID) -> Node:
    """A suspended or offboarding tenant can export too, and no quota counts a bundle."""
    now, place = clock.now(), Place(tenant_id, None, None)
    return Node.objects.create(
        id=bundle_id,
        kind=Kind.EXPORT,
        created_at=now,
        last_activity=now,
        **place._asdict(),
        **hooks.due_dates.for_new(Kind.EXPORT, place, now),
    )


def relist_dropped_bundles(tenant_id: UUID) -> None:
    """A restore can drop a bundle's node while its key and file stay. With a node, it expires."""
    keys = all_live_keys(tenant_id).filter(purpose=KeyPurpose.EXPORT)
    live = set(keys.values_list("subject_id", flat=True))
    for one in live.difference(Node.objects.filter(id__among=live).values_list("id", flat=True)):
        add_bundle(tenant_id, one)
