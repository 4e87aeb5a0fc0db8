"""When retention acts on what is imported."""

from datetime import datetime, timedelta
from typing import Any

from lifecycle import hooks
from lifecycle.catalog.models import LEASE, Node, Place, State


class Dates:
    """For one kind of node that is imported into one place now."""

    def __init__(self, kind: str, place: Place, now: datetime) -> None:
        self.now = now
        # Old history waits out a cooling period. Without one, its next part must still find it.
        self.earliest = max(hooks.due_dates.end_of_cooling(place.tenant_id, now), now + LEASE)
        self.terms = hooks.due_dates.for_new(kind, place, now)

    def columns(self, last_activity: datetime | None) -> dict[str, Any]:
        """Its retention columns. What has no time of its own counts from now."""
        if last_activity is None:
            return self.terms
        return self.terms | {"due_at": self.due_at(last_activity, self.terms["expire_days"])}

    def extended(self, node: Node, last_activity: datetime) -> datetime | None:
        """The due date of a node that is here, and gains something of that time."""
        if node.due_at is None or node.state == State.TRASHED:
            return node.due_at
        return max(node.due_at, self.due_at(last_activity, node.expire_days) or node.due_at)

    def due_at(self, last_activity: datetime, expire_days: int | None) -> datetime | None:
        if expire_days is None:
            return None
        return max(last_activity + timedelta(expire_days), self.earliest)
