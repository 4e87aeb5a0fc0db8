"""A tenant's data health."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from erasure.models import OPEN, ErasureRequest, SubjectRequest
from erasure.requests import list_requests
from erasure.subjects import overdue_requests
from governance.coverage import standing
from governance.notices import list_notices
from governance.quotas import list_quotas
from governance.retention.reviews import waiting
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.catalog.listing import Usage, unattributed, usage
from lifecycle.catalog.tallies import Tallied
from lifecycle.documents.reading import documents_waiting
from lifecycle.keystore.index_keys import deadlines
from lifecycle.tenants.models import Quota, Tenant
from reconciler.incidents import list_incidents
from reconciler.integrity import last_verification
from reconciler.models import IncidentState, LastTick, Setback, Verification
from reconciler.protection import Protection, protection
from reconciler.tick import INTERVAL


@dataclass(frozen=True)
class Health:
    tenant: Tenant
    usage: list[Usage]
    unattributed: int
    standing_holds: int
    open_requests: list[ErasureRequest]
    overdue_subject_requests: list[SubjectRequest]
    reviews_waiting: int
    # How many documents are `quarantined`, and how many `flagged`.
    documents_waiting: dict[str, int]
    open_incidents: int
    quotas: list[Quota]
    unread_notices: int
    last_tick: LastTick | None
    setbacks: list[Setback]
    last_verification: Verification | None
    protection: Protection
    # When the search index's key must be replaced by, if an erasure has called for that.
    index_key_deadline: datetime | None

    @property
    def overdue_requests(self) -> list[ErasureRequest]:
        return [request for request in self.open_requests if request.is_overdue]

    @property
    def reconciler_is_late(self) -> bool:
        return is_late(self.tenant, self.last_tick)


def is_late(tenant: Tenant, last_tick: LastTick | None) -> bool:
    """The reconciler has missed a whole tick, so no worker seems to be running."""
    return clock.now() - (last_tick.at if last_tick else tenant.created_at) > 2 * INTERVAL


@Tallied
def unattributed_count(tenant_id: UUID) -> int:
    return unattributed(actor=Actor.system(tenant_id)).count()


def data_health(*, actor: Actor) -> Health:
    tenant_id = actor.tenant_id
    return Health(
        usage=usage(actor=actor),
        tenant=Tenant.objects.get(pk=tenant_id),
        unattributed=unattributed_count(tenant_id),
        standing_holds=standing(tenant_id).count(),
        open_requests=list(list_requests(actor=actor).filter(status__in=OPEN)),
        overdue_subject_requests=list(overdue_requests(tenant_id)),
        reviews_waiting=waiting(tenant_id).count(),
        documents_waiting=documents_waiting(tenant_id),
        open_incidents=list_incidents(IncidentState.OPEN, actor=actor).count(),
        quotas=list_quotas(actor=actor),
        unread_notices=list_notices(actor=actor).filter(acked_at=None).count(),
        last_tick=LastTick.objects.filter(tenant_id=tenant_id).first(),
        setbacks=list(Setback.objects.filter(tenant_id=tenant_id).order_by("-failed_at")),
        last_verification=last_verification(actor=actor),
        protection=protection(actor=actor),
        index_key_deadline=min(filter(None, deadlines(tenant_id).values()), default=None),
    )
