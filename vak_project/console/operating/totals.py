"""Adding up what is stored."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from governance.storage import Share
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.listing import Usage
from lifecycle.tenants.models import Agent, Space


class Total(NamedTuple):
    nodes: int
    bytes: int


class PlaceTotal(NamedTuple):
    place: Space | Agent
    total: Total


def total_of(rows: Iterable[Usage | Share], kind: Kind) -> Total:
    own = [row for row in rows if row.kind == kind]
    return Total(sum(row.nodes for row in own), sum(row.bytes for row in own))


def totals_by(
    field: str, places: Iterable[Space | Agent], shares: Iterable[Share]
) -> list[PlaceTotal]:
    """The conversations of each place. `field` is "space" or "agent"."""
    named: dict[str, list[Share]] = defaultdict(list)
    for share in shares:
        named[getattr(share, field)].append(share)
    return [PlaceTotal(one, total_of(named[one.name], Kind.CONVERSATION)) for one in places]
