"""Setting quotas, and keeping the search index within its own. Writes count themselves."""

import re
from decimal import Decimal
from uuid import UUID

from django.db import transaction
from django.db.models import Func, IntegerField, QuerySet, Sum

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.errors import InvalidInput
from lifecycle.hooks import wake_worker
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.search.models import EVICTED, SearchEntry
from lifecycle.tenants.models import Quota, QuotaClass

_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?)\s*(?:([kmgt])(i?))?b?", re.ASCII | re.IGNORECASE)
_LARGEST = 10**18
# An entry's fingerprints take four bytes each.
ENTRY_BYTES = Func("words", function="cardinality", output_field=IntegerField()) * 4


class QuotaSet(Entry, tag="quota.set"):
    scope: Scope
    data_class: QuotaClass
    soft: int | None
    hard: int | None

    def apply(self, to: Applying) -> None:
        # Writes in flight end first and later ones wait, so none escapes the count.
        sql.lock_table(Quota)
        Quota.objects.filter(scope_id=self.scope.id, data_class=self.data_class).delete()
        if self.soft is not None or self.hard is not None:
            Quota.objects.create(
                tenant_id=to.tenant_id,
                scope_kind=self.scope.kind,
                scope_id=self.scope.id,
                data_class=self.data_class,
                soft=self.soft,
                hard=self.hard,
                used=_stored_bytes(self.scope),
                set_at=to.at,
            )
        if self.data_class is QuotaClass.DERIVED:
            # Generation -1 is under no key, so the reconciler indexes these again.
            _entries(self.scope).filter(generation=EVICTED).update(generation=-1)
        to.audit(log.Fact(Event.QUOTA_SET, *self.scope, to_state=self.data_class, amount=self.hard))


def recount(tenant_id: UUID) -> None:
    """Call it in a transaction. Writers wait for that, so none escapes the count."""
    quotas = Quota.objects.filter(tenant_id=tenant_id, data_class=QuotaClass.STORED)
    if quotas.exists():
        sql.lock_table(Quota)
    for quota in quotas:
        quotas.filter(pk=quota.pk).update(used=_stored_bytes(scope_of(quota)), growing=False)


def _stored_bytes(scope: Scope) -> int:
    return int(
        Node.objects.filter(scope.nodes()).content().aggregate(size=Sum("size"))["size"] or 0
    )


def parse_size(value: int | str | None, name: str) -> int | None:
    """Bytes, or text such as `500MB` or `2 GiB`."""
    if value is None:
        return None
    if found := _SIZE.fullmatch(str(value).strip()):
        power = " kmgt".index((found[2] or " ").lower())
        size = int(Decimal(found[1]) * (1024 if found[3] else 1000) ** power)
        if size <= _LARGEST:
            return size
    raise InvalidInput(f"`{name}` must be a size, such as 1048576, 500MB or 2GiB.", param=name)


def set_quota(
    scope: Scope,
    *,
    soft: int | None,
    hard: int | None,
    data_class: QuotaClass = QuotaClass.STORED,
    actor: Actor,
) -> None:
    """Replace the scope's limits. With neither, it has no quota. Nothing stored is removed."""
    actor.require(Permission.MANAGE_QUOTAS)
    if scope.kind not in (ScopeKind.TENANT, ScopeKind.SPACE, ScopeKind.AGENT):
        raise InvalidInput("A quota is for a tenant, a space or an agent.", param="scope")
    if soft is not None and hard is not None and soft > hard:
        raise InvalidInput("The soft quota can't be above the hard one.", param="soft")
    decide(actor, lambda: QuotaSet(scope, data_class, soft, hard))
    wake_worker(actor.tenant_id)


def list_quotas(*, actor: Actor) -> list[Quota]:
    actor.require(Permission.OVERSEE)
    return measured_quotas(actor.tenant_id)


def measured_quotas(tenant_id: UUID) -> list[Quota]:
    quotas = list(Quota.objects.filter(tenant_id=tenant_id).order_by("set_at"))
    for quota in quotas:
        if quota.data_class == QuotaClass.DERIVED:
            quota.used = index_bytes(scope_of(quota))
    return quotas


def scope_of(quota: Quota) -> Scope:
    return Scope(ScopeKind(quota.scope_kind), quota.scope_id)


def index_bytes(scope: Scope) -> int:
    return int(_entries(scope).aggregate(size=Sum(ENTRY_BYTES))["size"] or 0)


def needs_eviction(quota: Quota) -> bool:
    is_derived = quota.data_class == QuotaClass.DERIVED
    return is_derived and quota.hard is not None and quota.used > quota.hard


def evict(tenant_id: UUID) -> int:
    """Empty the entries of the least recently used conversations. Search decrypts those instead."""
    freed = 0
    for quota in filter(needs_eviction, measured_quotas(tenant_id)):
        scope, chosen = scope_of(quota), []
        excess = index_bytes(scope) - (quota.hard or 0)
        oldest = _entries(scope).exclude(generation=EVICTED).order_by("node__last_activity")
        for node_id, size in oldest.values_list("node_id", ENTRY_BYTES).iterator():
            if excess <= 0:
                break
            chosen.append(node_id)
            excess, freed = excess - size, freed + size
        with transaction.atomic():
            SearchEntry.objects.filter(node_id__among=chosen).update(generation=EVICTED, words=[])
            fact = log.Fact(Event.INDEX_EVICTED, *scope, cause=Cause.QUOTA, amount=len(chosen))
            log.record(Actor.system(tenant_id), fact)
    return freed


def _entries(scope: Scope) -> QuerySet[SearchEntry]:
    return SearchEntry.objects.filter(node__in=Node.objects.filter(scope.nodes()))
