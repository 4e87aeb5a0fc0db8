from collections.abc import Collection
from uuid import UUID

from erasure.models import StoreStatus
from erasure.stores.base import Store, Verdict
from lifecycle.catalog.models import Participant
from lifecycle.keystore import database
from lifecycle.keystore.keys import erased_among, live_key_ids


class KeyStore(Store):
    name = "keystore"
    title = "Key store"
    proof = "Every key was overwritten, and its destruction recorded."

    def count(self, tenant_id: UUID, node_ids: Collection[UUID]) -> int:
        return len(live_key_ids(tenant_id, node_ids))

    def erase(self, tenant_id: UUID, node_ids: Collection[UUID]) -> None:
        """Nothing is left to do: keys go in the transaction that journals their erasure."""

    def verify(self, tenant_id: UUID, node_ids: Collection[UUID]) -> Verdict:
        used = set(
            Participant.objects.filter(node_id__in=node_ids).values_list("key_id", flat=True)
        )
        if missing := used - erased_among(used):
            return Verdict(
                StoreStatus.FAILED,
                f"Keys are missing without a tombstone: {len(missing)}. Another copy of the key "
                "store may still have them.",
            )
        verdict = super().verify(tenant_id, node_ids)
        if verdict.status is StoreStatus.VERIFIED and not database.scrub():
            return Verdict(
                StoreStatus.PENDING, "A reader has the key store's log open, so it isn't empty yet."
            )
        return verdict
