"""Purging each store of what an erasure left, and checking with a separate read."""

from django.db import transaction

from erasure.models import ErasureRequest, Reason, RequestStatus, StoreCheck, StoreStatus
from erasure.remains import Remains
from erasure.stores import deployed_stores
from erasure.stores.base import Store, Verdict
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import VakError


class NotVerified(VakError):
    code = "not_verified"


def purge(request: ErasureRequest, remains: Remains) -> dict[str, Verdict]:
    """Give the stores that failed to."""
    failures = {}
    for store in deployed_stores():
        try:
            for chunk in remains.chunks:
                store.erase(chunk)
        except Exception as error:
            failures[store.name] = _failure(error)
    if not failures:
        ErasureRequest.objects.filter(pk=request.id).update(purge_due=False)
    return failures


def verify(request: ErasureRequest, remains: Remains, failures: dict[str, Verdict]) -> None:
    """Record each store's verdict. Anything short of `verified` everywhere is tried again."""
    verdicts = {
        store.name: failures.get(store.name) or _verdict(store, remains)
        for store in deployed_stores()
    }
    with transaction.atomic():
        for name, verdict in verdicts.items():
            StoreCheck.objects.update_or_create(
                request=request,
                tenant_id=request.tenant_id,
                store=name,
                defaults={**verdict._asdict(), "checked_at": clock.now()},
            )
        if any(verdict.status is StoreStatus.FAILED for verdict in verdicts.values()):
            _mark_failed(request)
    for name, verdict in verdicts.items():
        if verdict.status is not StoreStatus.VERIFIED:
            raise NotVerified(f"{name} is {verdict.status}. {verdict.detail}")


def _verdict(store: Store, remains: Remains) -> Verdict:
    verdict = Verdict(StoreStatus.FAILED, "Nothing erased was found to check.")
    try:
        for chunk in remains.chunks:
            if (verdict := store.verify(chunk)).status is not StoreStatus.VERIFIED:
                break
    except Exception as error:
        return _failure(error)
    return verdict


def _failure(error: Exception) -> Verdict:
    # Only the type: a driver's message may quote data.
    return Verdict(StoreStatus.FAILED, f"The store raised {type(error).__name__}.")


def _mark_failed(request: ErasureRequest) -> None:
    executing = ErasureRequest.objects.filter(pk=request.id, status=RequestStatus.EXECUTING)
    if executing.update(status=RequestStatus.FAILED, reason=Reason.STORE_FAILED):
        fact = log.Fact(
            Event.ERASURE_FAILED,
            "erasure",
            request.id,
            RequestStatus.EXECUTING,
            RequestStatus.FAILED,
            request.cause,
            request.id,
        )
        log.record(Actor.system(request.tenant_id), fact)
