from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from erasure.models import StoreStatus
from erasure.remains import Remains


class Verdict(NamedTuple):
    status: StoreStatus
    detail: str


class Store(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    # What `verified` means here, in words for the receipt.
    proof: ClassVar[str]

    @abstractmethod
    def count(self, remains: Remains) -> int:
        """How many such records the store has."""

    @abstractmethod
    def erase(self, remains: Remains) -> None:
        """Remove them. Their keys are already destroyed, and doing it twice does no harm."""

    def verify(self, remains: Remains) -> Verdict:
        """Look again, trusting nothing that `erase` did."""
        if left := self.count(remains):
            return Verdict(StoreStatus.FAILED, f"Records are still there: {left}.")
        return Verdict(StoreStatus.VERIFIED, self.proof)
