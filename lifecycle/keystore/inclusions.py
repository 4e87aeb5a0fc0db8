"""Which export bundles hold a copy of what. It is kept here so that no restore can forget one."""

from collections.abc import Collection
from uuid import UUID

from lifecycle.keystore import database
from lifecycle.keystore.models import Inclusion


def include(tenant_id: UUID, bundle_id: UUID, source_ids: Collection[UUID]) -> None:
    """Add to what a bundle copies. An earlier attempt's file may survive, so nothing is dropped."""
    with database.writing(tenant_id):
        earlier = Inclusion.objects.filter(bundle_id=bundle_id).values_list("source_id", flat=True)
        new = set(source_ids).difference(earlier)
        database.insert(
            Inclusion,
            ("tenant_id", "bundle_id", "source_id"),
            [(tenant_id.hex, bundle_id.hex, one.hex) for one in new],
        )


def bundles_with(source_ids: Collection[UUID]) -> list[UUID]:
    if not Inclusion.objects.exists():
        return []
    found = Inclusion.objects.filter(source_id__among=source_ids)
    return list(found.values_list("bundle_id", flat=True).distinct())
