"""Which export bundles hold a copy of what. It is kept here so that no restore can forget one."""

from collections.abc import Collection
from uuid import UUID

from lifecycle.keystore import database
from lifecycle.keystore.models import Inclusion


def include(tenant_id: UUID, bundle_id: UUID, source_ids: Collection[UUID]) -> None:
    """Replace the bundle's list of the nodes and people that it copies."""
    with database.writing(tenant_id):
        Inclusion.objects.filter(bundle_id=bundle_id).delete()
        database.insert(
            Inclusion,
            ("tenant_id", "bundle_id", "source_id"),
            [(tenant_id.hex, bundle_id.hex, one.hex) for one in source_ids],
        )


def bundles_with(source_ids: Collection[UUID]) -> list[UUID]:
    if not Inclusion.objects.exists():
        return []
    found = Inclusion.objects.filter(source_id__among=source_ids)
    return list(found.values_list("bundle_id", flat=True).distinct())
