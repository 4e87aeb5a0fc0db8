"""Expiring evidence events at their age. It is an erasure like any other, with a receipt."""

from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count

from erasure.models import EVIDENCE_SCOPE, ErasureRequest, RequestStatus, Selection
from erasure.reach import pack
from erasure.remains import evidence_cutoff
from governance.coverage import covering, standing
from governance.retention.records import is_cooling
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.audit.events import Cause, Event
from lifecycle.audit.log import Fact
from lifecycle.catalog.kinds import CONTENT
from lifecycle.evidence.projection import Chosen
from lifecycle.ids import new_id
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.stores.clickhouse import CLICKHOUSE
from lifecycle.tenants.models import Tenant

# So that a tenant gets one receipt a day for it, and not one each tick.
PAUSE = timedelta(hours=23)


class Due(NamedTuple):
    free: int = 0
    held: int = 0
    # What the free ones are about, if any hold stands.
    subject_ids: list[UUID] | None = None


class EvidenceExpired(Entry, tag="evidence.expired"):
    """The point of no return, though it destroys no key. The purge follows from the request."""

    request_id: UUID
    due_at: datetime
    events: int
    packed_ids: bytes | None

    def apply(self, to: Applying) -> None:
        counts, (role, _, via, *_) = {"evidence_events": self.events}, to.trace
        request, made = ErasureRequest.objects.get_or_create(
            id=self.request_id,
            defaults={
                "tenant_id": to.tenant_id,
                "scope_kind": EVIDENCE_SCOPE,
                "scope_id": to.tenant_id,
                "cause": Cause.POLICY,
                "status": RequestStatus.EXECUTING,
                "previewed": counts,
                "erased": counts,
                "purge_due": True,
                "created_at": self.due_at,
                **dict.fromkeys(("approved_at", "staged_at", "committed_at"), to.at),
                **dict.fromkeys(("requested_role", "approved_role"), role),
                **dict.fromkeys(("requested_via", "approved_via"), via),
            },
        )
        if made and self.packed_ids:
            Selection(request=request, tenant_id=to.tenant_id, packed_ids=self.packed_ids).save()
        fact = Fact(Event.EVIDENCE_EXPIRED, "erasure", request.id, cause=Cause.POLICY)
        to.audit(fact._replace(cause_id=request.id, amount=self.events))


def due_evidence(tenant: Tenant, now: datetime) -> Due:
    """An event that is about no single item may bear on any hold, so it stays while one stands."""
    rows = Chosen(tenant.id, before=evidence_cutoff(now)).rows()
    earlier = ErasureRequest.objects.filter(scope_kind=EVIDENCE_SCOPE, scope_id=tenant.id)
    if not rows.exists() or earlier.filter(created_at__gt=now - PAUSE).exists():
        return Due()
    if is_cooling(tenant, now):
        return Due()
    if not standing(tenant.id).exists():
        return Due(rows.count())
    totals = dict(
        rows.filter(subject_kind__in=CONTENT).values_list("subject_id").annotate(Count("id"))
    )
    subject_ids = sorted(totals.keys() - covering(tenant.id, list(totals)).keys())
    free = sum(totals[one] for one in subject_ids)
    return Due(free, rows.count() - free, subject_ids)


def expire_evidence(tenant_id: UUID) -> UUID | None:
    """Give the request, which has yet to be purged and verified."""
    if CLICKHOUSE.is_deployed:
        CLICKHOUSE.confirm()  # Or a hold placed while it is down would come too late.

    def check() -> EvidenceExpired | None:
        now = clock.now()
        free, _, subject_ids = due_evidence(Tenant.objects.get(pk=tenant_id), now)
        packed = pack(subject_ids) if subject_ids else None
        return EvidenceExpired(new_id(), now, free, packed) if free else None

    decided = decide(Actor.system(tenant_id), check)
    return decided.request_id if decided else None
