"""The stores that an erasure must purge and verify. Each can count, erase and verify."""

from collections.abc import Callable

from erasure.models import EVIDENCE_SCOPE, ErasureRequest
from erasure.stores.backups import Backups, Remotes
from erasure.stores.base import Store
from erasure.stores.clickhouse import Evidence
from erasure.stores.keystore import KeyStore
from erasure.stores.objects import Objects
from erasure.stores.postgres import Outbox, Postgres, SearchIndex
from erasure.stores.redis import Cache
from erasure.stores.s3 import Bucket
from erasure.stores.webhooks import REQUIRED, Farewell

# In this order: the database is purged before the stores that are fed from it are fenced.
_OWN: tuple[type[Store], ...] = (KeyStore, Postgres, SearchIndex, Objects, Cache, Evidence, Bucket)
_TITLES = {store.name: store.title for store in _OWN} | {
    Backups.name: Backups.title,
    Remotes.name: Remotes.title,
    Farewell.name: Farewell.title,
}


def own_stores(request: ErasureRequest, has_time: Callable[[], bool] = lambda: True) -> list[Store]:
    """Those that Vak itself can check, deployed or not. Evidence is in two of them only."""
    if request.scope_kind == EVIDENCE_SCOPE:
        return [Outbox(has_time), Evidence(has_time)]
    return [
        *(store(has_time) for store in _OWN),
        Backups(request, has_time),
        Remotes(request, has_time),
    ]


def last_stores(request: ErasureRequest) -> list[Store]:
    """Those whose turn comes only when every other has settled."""
    return [Farewell(request)] if request.is_offboarding else []


def title_of(name: str) -> str:
    if name.startswith(REQUIRED):
        return f"Required webhook {name[-8:]}"
    return _TITLES.get(name, name)


def in_order(name: str) -> tuple[int, str]:
    """A sort key for the names of stores."""
    return [*_TITLES, name].index(name), name
