"""Rate limits on the API. Processes count together in Redis, and each alone without it."""

import threading
from collections import Counter
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.access.models import RateLimit
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.errors import InvalidInput, RateLimited
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.keystore.keys import erased_among, refuse_if_erased
from lifecycle.stores.redis import REDIS, key_of

HIGHEST = 10**9
_COUNT = """
    local count = redis.call('INCR', KEYS[1])
    if count == 1 then redis.call('EXPIRE', KEYS[1], 120) end
    return count
"""


class RateLimitSet(Entry, tag="rate_limit.set"):
    scope: Scope
    per_minute: int | None

    def apply(self, to: Applying) -> None:
        kind, scope_id = self.scope
        RateLimit.objects.filter(pk=scope_id).delete()
        if self.per_minute is not None:
            RateLimit.objects.create(
                tenant_id=to.tenant_id, scope_kind=kind, pk=scope_id, per_minute=self.per_minute
            )
        to.audit(Fact(Event.RATE_LIMIT_SET, kind, scope_id, amount=self.per_minute))


class _OwnCounts:
    """This process's, for the current minute."""

    def __init__(self) -> None:
        self._minute, self._lock = 0, threading.Lock()
        self._counts: Counter[UUID | None] = Counter()

    def add(self, minute: int, caller: UUID | None) -> int:
        with self._lock:
            if minute != self._minute:
                self._minute, self._counts = minute, Counter()
            self._counts[caller] += 1
            return self._counts[caller]


_own = _OwnCounts()


def count_request(actor: Actor) -> None:
    """Refuse it if the agent or user has had their share of this minute."""
    limit = settings.RATE_LIMIT if actor.rate_limit is None else actor.rate_limit
    if not limit:
        return
    minute, second = divmod(int(clock.now().timestamp()), 60)

    def count_shared(client: Any) -> int:
        key = key_of(actor.tenant_id, f"rate:{actor.id}:{minute}")
        count = int(client.eval(_COUNT, 1, key))
        if count == 1 and erased_among([actor.tenant_id]):
            client.delete(key)  # Its tenant has ended since its token was checked.
        return count

    if max(_own.add(minute, actor.id), REDIS.attempt(count_shared) or 0) > limit:
        raise RateLimited(limit, 60 - second)


def list_rate_limits(*, actor: Actor) -> QuerySet[RateLimit]:
    actor.require(Permission.OVERSEE)
    return RateLimit.objects.filter(tenant_id=actor.tenant_id).order_by("-scope_kind", "scope_id")


def set_rate_limit(scope: Scope, per_minute: int | None, *, actor: Actor) -> None:
    """Zero is no limit, and None removes the override."""
    actor.require(Permission.MANAGE_QUOTAS)
    if scope.kind not in (ScopeKind.TENANT, ScopeKind.AGENT):
        raise InvalidInput("A rate limit is for the tenant or for an agent.", param="scope")
    if per_minute is not None and not 0 <= per_minute <= HIGHEST:
        raise InvalidInput(f"It must be from 0 to {HIGHEST:,}.", param="per_minute")

    def check() -> RateLimitSet:
        refuse_if_erased([actor.tenant_id, scope.id])
        return RateLimitSet(scope, per_minute)

    decide(actor, check)
