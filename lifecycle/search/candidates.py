"""The nodes that may have some words: those that the index lists, and those that it can't tell."""

from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.keystore.index_keys import open_index_keys
from lifecycle.keystore.root import TenantKeys
from lifecycle.search.index import Fingerprinter
from lifecycle.search.models import SearchEntry

# A common word fills a page from the newest nodes alone, however many more have it.
_NEWEST = (500, 10_000)
_ORDER = ("-last_activity", "-id")


class Index:
    def __init__(self, tenant: TenantKeys) -> None:
        self._tenant_id = tenant.tenant_id
        self.printers = [Fingerprinter(*one) for one in open_index_keys(tenant).items()]

    def possible(
        self, rows: QuerySet[Node, Any], lists: Callable[[Fingerprinter], Q]
    ) -> QuerySet[Node, Any]:
        """`lists` gives a filter for the entries under one key."""
        # Older ones were evicted, or came back with a restore. A newer key may just have come.
        entries = SearchEntry.objects.filter(
            Q(generation__lt=self.printers[0].generation)
            | Q(generation__gt=self.printers[-1].generation)
            | Q(*(Q(lists(p), generation=p.generation) for p in self.printers), _connector=Q.OR),
            tenant_id=self._tenant_id,
        )
        own = rows.filter(tenant_id=self._tenant_id).order_by()
        return own.filter(index_due=True).union(own.filter(pk__in=entries.values("node_id")))

    def newest_first(
        self, nodes: NodeQuerySet, words: set[bytes]
    ) -> Iterator[list[tuple[UUID, str]]]:
        """The id and kind of each, in runs. The last run looks everywhere, so none is missed."""
        given: set[UUID] = set()

        def among(some: NodeQuerySet) -> list[tuple[UUID, str]]:
            rows = some.values_list("id", "kind", "last_activity")
            found = self.possible(rows, lambda one: Q(words__contains=one.numbers(words)))
            run = [(one, kind) for one, kind, _ in found.order_by(*_ORDER) if one not in given]
            given.update(one for one, _ in run)
            return run

        for number in _NEWEST:
            newest = nodes.order_by(*_ORDER).values("id")[:number]
            if not (run := among(Node.objects.filter(id__any_of=newest))):
                break
            yield run
        yield among(nodes)
