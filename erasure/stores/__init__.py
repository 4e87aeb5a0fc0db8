"""The stores that an erasure must purge and verify. Each can count, erase and verify."""

from erasure.stores.base import Store
from erasure.stores.keystore import KeyStore
from erasure.stores.objects import Objects
from erasure.stores.postgres import Postgres, SearchIndex


def deployed_stores() -> list[Store]:
    return [KeyStore(), Postgres(), SearchIndex(), Objects()]
