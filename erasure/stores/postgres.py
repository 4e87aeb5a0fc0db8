from typing import Any

from django.apps import apps
from django.db import connection, router, transaction
from django.db.models import F, Model, QuerySet

from erasure.remains import Remains
from erasure.stores.base import Store
from lifecycle.catalog.models import Node
from lifecycle.conversations.models import Details, Segment
from lifecycle.fates import DataClass, Ends, Fate, fate_of, models_that_end
from lifecycle.people.models import Person
from lifecycle.pieces.models import Provenance
from lifecycle.search.models import Marks, SearchEntry

_AUDIT_LOG = Fate(DataClass.AUDIT, Ends.BY_LABEL, "audit")
_INDEX = (SearchEntry, Marks)


class Postgres(Store):
    """Every table whose model declares that it ends with its node, or with its tenant."""

    name = "postgres"
    title = "Database"
    proof = "A separate read found no encrypted content, embedding, identity or link left."

    def count(self, remains: Remains) -> int:
        emptied = [rows for rows, _ in self._to_empty(remains)]
        return sum(rows.count() for rows in (*self._to_delete(remains), *emptied))

    def erase(self, remains: Remains) -> None:
        with transaction.atomic():
            for rows in self._to_delete(remains):
                # One statement each, with no cascade: the tables are all listed here.
                rows._raw_delete(rows.db)
            for rows, blank in self._to_empty(remains):
                rows.update(**blank)

    def _is_ours(self, model: type[Model]) -> bool:
        return model not in _INDEX

    def _to_delete(self, remains: Remains) -> list[QuerySet[Any]]:
        condition: dict[str, object]
        if remains.whole_tenant:
            models, condition = _tenant_models(), {"tenant_id": remains.tenant_id}
        elif remains.parts:
            models = models_that_end(Ends.WITH_KEY)
            condition = {"node_id__among": remains.parts.values(), "key_id__among": remains.parts}
        else:
            own = [*models_that_end(Ends.WITH_NODE), *models_that_end(Ends.WITH_KEY)]
            models, condition = (
                own if remains.node_ids else [],
                {"node_id__among": remains.node_ids},
            )
        return [_rows(model, condition) for model in models if self._is_ours(model)]

    def _to_empty(self, remains: Remains) -> list[tuple[QuerySet[Any], dict[str, Any]]]:
        """Rows that must stay, without what they held. A segment's digest keeps its chain whole."""
        found: list[tuple[QuerySet[Any], dict[str, Any]]] = []
        if remains.parts:
            theirs = {"node_id__among": remains.parts.values(), "key_id__among": remains.parts}
            segments = Segment.objects.filter(body__isnull=False, **theirs)
            found.append((segments, {"body": None, "tags": b""}))
            found.append((Details.objects.filter(**theirs).exclude(body=b""), {"body": b""}))
        if remains.content_ids:
            links = Provenance.objects.filter(other_id__among=remains.content_ids)
            found.append((links, {"other_id": None}))
        if remains.closed_ids:
            people = Person.objects.filter(id__among=remains.closed_ids)
            found.append((people.exclude(profile=b""), {"profile": b""}))
        return found


class SearchIndex(Postgres):
    name = "search_index"
    title = "Search index"
    proof = "A separate read found no word or content fingerprint left."

    def _is_ours(self, model: type[Model]) -> bool:
        return model in _INDEX

    def _to_delete(self, remains: Remains) -> list[QuerySet[Any]]:
        if not remains.parts:
            return super()._to_delete(remains)
        shared = SearchEntry.objects.filter(node_id__among=remains.parts.values())
        stale = shared.filter(redactions__lt=F("node__redactions"))
        return [*super()._to_delete(remains), SearchEntry.objects.filter(pk__in=stale.values("pk"))]

    def _to_empty(self, remains: Remains) -> list[tuple[QuerySet[Any], dict[str, Any]]]:
        return []


def _rows(model: type[Model], condition: dict[str, object]) -> QuerySet[Any]:
    """A model may have its own name for the column of its node."""
    column = getattr(model, "node_column", "node_id")
    named = {name.replace("node_id", column): value for name, value in condition.items()}
    return model._default_manager.filter(**named)


def _tenant_models() -> list[type[Model]]:
    """Nodes come first: deleting them waits for any write in flight, whose rows then go too."""
    owned = [
        model
        for model in apps.get_models()
        if router.db_for_write(model) == connection.alias
        and "tenant_id" in {field.attname for field in model._meta.concrete_fields}
        and (fate := fate_of(model))
        and fate.ends is not Ends.WITH_INSTALL
        and fate != _AUDIT_LOG
    ]
    return sorted(owned, key=lambda model: model is not Node)
