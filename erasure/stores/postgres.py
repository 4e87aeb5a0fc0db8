from collections.abc import Collection
from uuid import UUID

from django.db import transaction
from django.db.models import Model, QuerySet

from erasure.stores.base import Store
from lifecycle.fates import Ends, models_that_end
from lifecycle.search.models import SearchEntry


class Postgres(Store):
    """Every table whose model declares that it ends with its node."""

    name = "postgres"
    title = "Database"
    proof = "A separate read found no encrypted message, metadata or link left."

    def models(self) -> list[type[Model]]:
        return [model for model in models_that_end(Ends.WITH_NODE) if model is not SearchEntry]

    def count(self, tenant_id: UUID, node_ids: Collection[UUID]) -> int:
        return sum(rows.count() for rows in self._rows(node_ids))

    def erase(self, tenant_id: UUID, node_ids: Collection[UUID]) -> None:
        with transaction.atomic():
            for rows in self._rows(node_ids):
                rows.delete()

    def _rows(self, node_ids: Collection[UUID]) -> list[QuerySet[Model]]:
        return [model._default_manager.filter(node_id__in=node_ids) for model in self.models()]


class SearchIndex(Postgres):
    name = "search_index"
    title = "Search index"
    proof = "A separate read found no word fingerprint left."

    def models(self) -> list[type[Model]]:
        return [SearchEntry]
