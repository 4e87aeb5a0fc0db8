"""Running an old receipt's checks again."""

from hashlib import sha256
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from erasure.models import SETTLED, ErasureRequest, Recheck, StoreStatus
from erasure.receipts import get_receipt
from erasure.remains import remains_of
from erasure.stores import last_stores, own_stores
from erasure.stores.base import STILL_THERE
from erasure.verification import verdict_of
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.hooks import wake_worker
from lifecycle.ids import new_id
from lifecycle.keystore import signing
from lifecycle.phrases import timestamp

VERSION = 1


def list_rechecks(subject_id: UUID, *, actor: Actor) -> QuerySet[Recheck]:
    """Newest first."""
    actor.require(Permission.OVERSEE)
    return get_receipt(subject_id, actor=actor).request.rechecks.order_by("-checked_at", "-id")


def verify_again(subject_id: UUID, *, actor: Actor) -> Recheck:
    """Read each store as it is now, and sign what was found. The receipt itself never changes.

    If something has come back, the reconciler purges again.
    """
    actor.require(Permission.OVERSEE)
    receipt = get_receipt(subject_id, actor=actor)
    request, recheck_id = receipt.request, new_id()
    remains, stores = remains_of(request), {}
    for store in (*own_stores(request), *last_stores(request)):
        found = verdict_of(store, remains)
        stores[store.name] = found._asdict() | {"checked_at": timestamp(clock.now())}
    now, passed = clock.now(), all(one["status"] in SETTLED for one in stores.values())
    findings = {
        "type": "recheck",
        "version": VERSION,
        "id": str(recheck_id),
        "erasure": str(request.id),
        "receipt_sha256": sha256(receipt.signed.encode()).hexdigest(),
        "requested": signing.act(now, actor.id, actor.role, actor.via),
        "passed": passed,
        "stores": stores,
        "public_key_sha256": signing.public_key_digest(),
    }
    with transaction.atomic():
        recheck = request.rechecks.create(
            id=recheck_id,
            tenant_id=request.tenant_id,
            passed=passed,
            signed=signing.signed("receipt", findings),
            checked_at=now,
        )
        if any(str(one["detail"]).startswith(STILL_THERE) for one in stores.values()):
            ErasureRequest.objects.filter(pk=request.id).update(purge_due=True)
            wake_worker(request.tenant_id)
        status = StoreStatus.VERIFIED if passed else StoreStatus.FAILED
        fact = log.Fact(Event.VERIFIED_AGAIN, "erasure", request.id, to_state=status)
        log.record(actor, fact._replace(cause_id=request.id))
    return recheck
