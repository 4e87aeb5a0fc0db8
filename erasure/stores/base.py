from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar, NamedTuple
from uuid import UUID

from erasure.models import StoreStatus


class Verdict(NamedTuple):
    status: StoreStatus
    detail: str


class Store(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    # What `verified` means here, in words for the receipt.
    proof: ClassVar[str]

    @abstractmethod
    def count(self, tenant_id: UUID, node_ids: Collection[UUID]) -> int:
        """How many records of these nodes the store has."""

    @abstractmethod
    def erase(self, tenant_id: UUID, node_ids: Collection[UUID]) -> None:
        """Remove them. Their keys are already destroyed, and doing it twice does no harm."""

    def verify(self, tenant_id: UUID, node_ids: Collection[UUID]) -> Verdict:
        """Look again, trusting nothing that `erase` did."""
        if left := self.count(tenant_id, node_ids):
            return Verdict(StoreStatus.FAILED, f"Records are still there: {left}.")
        return Verdict(StoreStatus.VERIFIED, self.proof)
