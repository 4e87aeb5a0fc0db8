"""How this app reaches the ones above it. Their AppConfig.ready() fills these in."""

from collections.abc import Callable
from uuid import UUID

wakers: list[Callable[[UUID], None]] = []


def wake_worker(tenant_id: UUID) -> None:
    """Ask for an early tick. Inside a transaction, the request commits with it."""
    for wake in wakers:
        wake(tenant_id)
