"""The cache in which allauth counts attempts and remembers used codes, for all processes at once.

Django's own database cache stores its keys as given, and evicts live entries once it is full.
"""

import json
from datetime import timedelta
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache
from django.db.models import QuerySet

from lifecycle import clock, sql
from lifecycle.access.models import Throttle
from lifecycle.access.sealing import disguise

_WRITE = """
    INSERT INTO lifecycle_throttle AS t (digest, value, expire_date) VALUES (%s, %s::jsonb, %s)
    ON CONFLICT (digest) DO UPDATE SET value = excluded.value, expire_date = excluded.expire_date
    WHERE %s OR t.expire_date <= %s RETURNING 1
"""
_LONGEST_SECONDS = 24 * 3600


class ThrottleCache(BaseCache):
    def __init__(self, location: str, params: dict[str, Any]) -> None:
        super().__init__(params)

    def add(
        self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: Any = None
    ) -> bool:
        return self._write(key, value, timeout, replace=False)

    def set(
        self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: Any = None
    ) -> None:
        self._write(key, value, timeout, replace=True)

    def get(self, key: str, default: Any = None, version: Any = None) -> Any:
        entry = _entry(key).filter(expire_date__gt=clock.now()).first()
        return entry.value if entry else default

    def delete(self, key: str, version: Any = None) -> bool:
        return bool(_entry(key).delete()[0])

    def clear(self) -> None:
        Throttle.objects.all().delete()

    def _write(self, key: str, value: Any, timeout: Any, *, replace: bool) -> bool:
        seconds = self.default_timeout if timeout is DEFAULT_TIMEOUT else timeout
        seconds = _LONGEST_SECONDS if seconds is None else min(seconds, _LONGEST_SECONDS)
        now = clock.now()
        row = [disguise(key), json.dumps(value), now + timedelta(seconds=seconds)]
        return bool(sql.run(_WRITE, [*row, replace, now]))


def _entry(key: str) -> QuerySet[Throttle]:
    return Throttle.objects.filter(digest=disguise(key))
