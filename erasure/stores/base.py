from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from erasure.models import ErasureRequest, StoreStatus
from erasure.remains import Remains
from lifecycle.errors import VakError
from lifecycle.stores.optional import OptionalStore

STILL_THERE = "Records are still there"


class Verdict(NamedTuple):
    status: StoreStatus
    detail: str


class OutOfTime(Exception):
    """The tick's budget is spent. What was removed stays removed, and the next tick goes on."""


class NotYet(VakError):
    """The store is at work on it."""


class Store(ABC):
    """Lives for one attempt at one request."""

    name: str
    title: str
    # What `verified` means here, in words for the receipt.
    proof: str
    # Whether it is slow enough that an attempt should go on where the last was cut off.
    resumes = False
    # Whether a large purge of it stops when the tick's budget is spent, and resumes in the next.
    is_paced = False

    def __init__(self, has_time: Callable[[], bool] = lambda: True) -> None:
        self.has_time = has_time
        # What `erase` has removed, even if it then failed.
        self.removed = 0

    def absence(self) -> str | None:
        """Why it has no part in an erasure, if it has none."""
        return None

    def tally(self, request: ErasureRequest, earlier: int) -> int:
        """The count for the receipt, given that of earlier attempts."""
        return earlier + self.removed

    @abstractmethod
    def count(self, remains: Remains) -> int:
        """How many such records the store has."""

    @abstractmethod
    def erase(self, remains: Remains) -> None:
        """Remove them. Their keys are already destroyed, and doing it twice does no harm."""

    def verify(self, remains: Remains) -> Verdict:
        """Look again, trusting nothing that `erase` did."""
        if left := self.count(remains):
            return Verdict(StoreStatus.FAILED, f"{STILL_THERE}: {left}.")
        return Verdict(StoreStatus.VERIFIED, self.proof)

    def progressed(self, removed: int) -> None:
        """Call it between the steps of a long purge."""
        self.removed += removed
        if removed and not self.has_time():
            raise OutOfTime


class Remote(Store):
    """Finding nothing proves nothing unless it is the store that was written to."""

    server: OptionalStore

    def absence(self) -> str | None:
        if self.server.is_deployed:
            return None
        if last := self.server.pins.last():
            return f"An owner retired it on {last.retired_at:%Y-%m-%d}, so it was not checked."
        return "It is not deployed."

    def verify(self, remains: Remains) -> Verdict:
        self.server.confirm()
        return super().verify(remains)
