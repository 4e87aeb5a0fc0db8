"""Counting a large tenant for its screens."""

from typing import Any
from uuid import UUID

from governance import storage
from governance.retention.outlook import whole_outlook
from lifecycle.catalog import listing, tallies
from lifecycle.keystore.custody import live_key_count
from reconciler.health import unattributed_count
from reconciler.integrity import index_figures

_FIGURES: tuple[tallies.Tallied[Any], ...] = (
    listing.tenant_totals,
    unattributed_count,
    storage.largest_ids,
    storage.overheads,
    index_figures,
    live_key_count,
    whole_outlook,
)


def count_if_due(tenant_id: UUID) -> None:
    if tallies.is_due(tenant_id):
        tallies.store(tenant_id, _FIGURES)
