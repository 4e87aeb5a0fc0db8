"""Adding up what is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from governance.retention.labels import Label
from governance.storage import Share
from lifecycle.catalog.kinds import CONTENT, Kind
from lifecycle.catalog.listing import Usage
from lifecycle.tenants.bindings import BoundFolder
from lifecycle.tenants.models import Agent, Quota, Space
from vak_project.console import names

LIBRARY = (Kind.ARTIFACT, Kind.FILE, Kind.CHECKPOINT)


class Total(NamedTuple):
    by_kind: Counter[str]
    bytes: int

    @property
    def nodes(self) -> int:
        return self.by_kind.total()

    @property
    def conversations(self) -> int:
        return self.by_kind[Kind.CONVERSATION]

    @property
    def others(self) -> int:
        return self.nodes - self.conversations


class PlaceTotal(NamedTuple):
    place: Space | Agent
    total: Total
    # Only the lists of spaces and agents have the rest.
    label: Label | None = None
    inherits: bool = False
    quotas: Sequence[Quota] = ()
    folders: Sequence[BoundFolder] = ()


def total_of(rows: Iterable[Usage | Share], *kinds: str) -> Total:
    """Of these kinds, or else of all but export bundles."""
    own, by_kind = [row for row in rows if row.kind in (kinds or CONTENT)], Counter[str]()
    for row in own:
        by_kind[row.kind] += row.nodes
    return Total(by_kind, sum(row.bytes for row in own))


def totals_by(
    field: str, places: Iterable[Space | Agent], shares: Iterable[Share]
) -> list[PlaceTotal]:
    """What each place stores. `field` is "space" or "agent"."""
    named: dict[str, list[Share]] = defaultdict(list)
    for share in shares:
        named[getattr(share, field)].append(share)
    return [PlaceTotal(one, total_of(named[one.name])) for one in places]


def lists_of(total: Total, **facets: object) -> list[names.Named]:
    """A link to each kind that it counts."""
    return [
        names.list_of(kind, status="stored", **facets)._replace(label=names.tally({kind: number}))
        for kind in CONTENT
        if (number := total.by_kind[kind])
    ]
